package edge

import (
	"io/fs"
	"os"
	"path/filepath"

	"tendril/edge/link"
)

// watchedFiles are those whose change a running node follows.
type watchedFiles struct{ config, hub watchedFile }

func watchFiles(home string) *watchedFiles {
	watch := func(name string) watchedFile {
		f := watchedFile{path: filepath.Join(home, name)}
		f.taken = f.look()
		return f
	}
	return &watchedFiles{config: watch(ConfigFile), hub: watch(link.HubFile)}
}

type watchedFile struct {
	path        string
	taken, seen stamp
}

type stamp struct{ size, modified int64 }

func (f *watchedFile) look() stamp {
	info, err := os.Stat(f.path)
	if err != nil {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// settled reports a change once it has stood for two looks, so that a file is not
// read half-saved. One that is missing or empty, as a full disk can leave it, is
// no change: it would switch off every reflex.
func (f *watchedFile) settled() bool {
	before := f.seen
	f.seen = f.look()
	if f.seen == f.taken || f.seen != before || f.seen.size == 0 {
		return false
	}
	f.taken = f.seen
	return true
}

// removeTorn removes the temporary files of writes that a crash cut short.
func removeTorn(home string) {
	torn, _ := fs.Glob(os.DirFS(home), ".tmp-*")
	for _, name := range torn {
		_ = os.Remove(filepath.Join(home, name))
	}
}
