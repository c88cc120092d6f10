package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tendril/hub/memory/library"
	"tendril/hub/memory/notes"
	"tendril/hub/turn"
	"tendril/internal/bom"
)

const (
	// maxRead is how much is read of each end of a file, in bytes. No prompt has room for more.
	maxRead = 64 << 10
	// maxCached is how many files a [Reader] keeps.
	maxCached = 32
	// settled is how old a file must be before its time stamp can be trusted to show the next change.
	settled = 2 * time.Second
)

// File is one that is put before the model.
type File struct {
	Name, Text string
	// Err is why it is there but cannot be read.
	Err error
}

// Reader reads the files of one workspace for its prompts. It follows changes at
// once, but no link out of the workspace, and none at all to a note. It is safe for concurrent use.
type Reader struct {
	Dir string

	mu    sync.Mutex
	cache map[string]cachedFile
}

type cachedFile struct {
	info fs.FileInfo
	text string
}

// Prompt returns those of [PromptFiles] that a turn gets, and its notes of these days.
// Missing and empty files are left out.
func (r *Reader) Prompt(message turn.Message, days ...time.Time) (files, recent []File) {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return nil, nil
	}
	defer root.Close()
	add := func(to *[]File, name string) {
		if !Visible(message, name) {
			return
		}
		if text, err := r.read(root, name); text != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
			*to = append(*to, File{Name: name, Text: text, Err: err})
		}
	}
	for _, name := range PromptFiles {
		if needs(message.Kind, name) {
			add(&files, name)
		}
	}
	for _, day := range days {
		add(&recent, notes.File(Notes(message), day))
	}
	return files, recent
}

func needs(kind turn.Kind, name string) bool {
	switch kind {
	case turn.Delegated:
		return name == "AGENTS.md" || name == "TOOLS.md"
	case turn.Scheduled:
		return name != "MEMORY.md"
	default:
		return true
	}
}

// open trusts a link only where no command could have put it.
func open(root *os.Root, name string) (*os.File, error) {
	if IsGuarded(name) {
		return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	return library.OpenPlain(root, name, os.O_RDONLY)
}

func (r *Reader) read(root *os.Root, name string) (string, error) {
	file, err := open(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := r.cache[name]; ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return old.text, nil
	}
	text, err := readEnds(file, info.Size())
	if r.cache == nil || len(r.cache) >= maxCached {
		r.cache = map[string]cachedFile{}
	}
	if err == nil && time.Since(info.ModTime()).Abs() > settled {
		r.cache[name] = cachedFile{info, text}
	}
	return text, err
}

// readEnds reads a file as editors save them, leaving out the middle of a huge one.
func readEnds(file *os.File, size int64) (string, error) {
	tail := max(size-maxRead, maxRead) &^ 1 // UTF-16 comes in pairs
	ends := io.MultiReader(io.NewSectionReader(file, 0, maxRead), io.NewSectionReader(file, tail, maxRead+1))
	text, err := io.ReadAll(ends)
	return strings.TrimSpace(bom.Text(text)), err
}

// Divide shares room among files. Small ones get all they need, and large ones the rest alike.
func Divide(files []File, room int) []int {
	order, shares := make([]int, len(files)), make([]int, len(files))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(len(files[a].Text), len(files[b].Text)) })
	for done, i := range order {
		shares[i] = min(len(files[i].Text), room/(len(files)-done))
		room -= shares[i]
	}
	return shares
}
