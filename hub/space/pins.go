package space

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tendril/internal/blob"
	"tendril/internal/disk"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// The kinds of item, beside those of files.
const (
	Job     = "jobs"
	History = "history"
	Logs    = "logs"
	Traces  = "traces"
)

const (
	// copiesFolder has the pinned logs and traces, as KIND/TIME.
	copiesFolder = "pinned"
	// shortestHash is how much of a file's hash must be given.
	shortestHash = 6
)

// Kinds lists the kinds of item.
func Kinds() []string {
	return []string{string(blob.Media), string(blob.Sent), string(blob.Report), Job, History, Logs, Traces}
}

// CheckKind reports a word that is none of [Kinds].
func CheckKind(kind string) error {
	if !slices.Contains(Kinds(), kind) {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%.40q is none of %s", kind, strings.Join(Kinds(), ", "))
	}
	return nil
}

// Item is something that can be pinned.
type Item struct {
	Kind string `json:"kind"`
	// ID is a file's hash, a job's id, a node's name, or the time of a copy.
	ID     string    `json:"id"`
	Size   int64     `json:"size"`
	Time   time.Time `json:"time"`
	Pinned bool      `json:"pinned"`
}

// Items lists the files and the jobs, and what else is pinned, newest first.
func (k *Keeper) Items() ([]Item, error) {
	k.markSentBefore()
	items := []Item{}
	files, filesErr := k.Blobs.List()
	for _, file := range files {
		items = append(items, Item{string(file.Kind), file.Name, file.Size, file.Used, file.Pinned})
	}
	for _, job := range k.Jobs.Stored() {
		items = append(items, Item{Job, job.ID, job.Size, job.Time, job.Pinned})
	}
	nodes, nodesErr := k.History.Pinned()
	for node, since := range nodes {
		items = append(items, Item{Kind: History, ID: node, Time: since, Pinned: true})
	}
	for _, kind := range []string{Logs, Traces} {
		copies, _ := os.ReadDir(k.copyPath(kind, "")) // it is made with the first
		for _, entry := range copies {
			if info, err := entry.Info(); err == nil {
				items = append(items, Item{kind, entry.Name(), disk.Size(k.copyPath(kind, entry.Name())), info.ModTime(), true})
			}
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int { return b.Time.Compare(a.Time) })
	return items, errors.Join(filesErr, nodesErr)
}

func (k *Keeper) copyPath(kind, id string) string {
	return filepath.Join(k.Home, copiesFolder, kind, id)
}

// Pin keeps something whatever the limits say. Logs and traces have no id: what
// they hold now is copied. A node's name must have been checked.
func (k *Keeper) Pin(kind, id string) (Item, error) {
	var err error
	switch kind {
	case Logs, Traces:
		if id != "" {
			return Item{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "the %s are pinned as they are now, so give no id", kind)
		}
		id, err = k.copy(kind)
	case History:
		err = k.History.Pin(id)
	}
	if err != nil {
		return Item{}, err
	}
	item, err := k.find(kind, id)
	switch {
	case err != nil || item.Pinned:
	case kind == Job:
		err = k.Jobs.Pin(item.ID, true)
	default:
		err = k.Blobs.Pin(blob.File{Name: item.ID})
	}
	item.Pinned = true
	return item, err
}

// Unpin leaves something to its limits again. A copy of logs or traces is removed.
func (k *Keeper) Unpin(kind, id string) (Item, error) {
	item, err := k.find(kind, id)
	switch {
	case err != nil:
	case kind == Logs || kind == Traces:
		err = os.RemoveAll(k.copyPath(kind, item.ID))
	case kind == History:
		err = k.History.Unpin(item.ID)
	case kind == Job:
		err = k.Jobs.Pin(item.ID, false)
	default:
		err = k.Blobs.Unpin(blob.File{Name: item.ID})
	}
	item.Pinned = false
	return item, err
}

// find takes the start of a hash for a file, and finds that whichever kind of file it is.
func (k *Keeper) find(kind, id string) (Item, error) {
	items, err := k.Items()
	if err = errors.Join(CheckKind(kind), err); err != nil {
		return Item{}, err
	}
	isFile := func(kind string) bool { return !slices.Contains([]string{Job, History, Logs, Traces}, kind) }
	if isFile(kind) && len(id) < shortestHash {
		return Item{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "give the file's hash, or its first %d digits at least", shortestHash)
	}
	var found []Item
	var others []string
	for _, item := range items {
		switch {
		case isFile(kind) && isFile(item.Kind):
			if strings.HasPrefix(item.ID, strings.ToLower(id)) && !(blob.File{Name: item.ID}).Partial() {
				found = append(found, item)
			}
		case item.Kind == kind && item.ID == id:
			return item, nil
		case item.Kind == kind:
			others = append(others, item.ID)
		}
	}
	if len(found) == 0 {
		return Item{}, nodeproto.Refuse(nodeproto.CodeNotFound, "`tendril disk list %s` has no %.80q%s", kind, id, suggest.Hint(id, others))
	} else if len(found) > 1 {
		return Item{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "the hashes of %d files start with %q; give more of it", len(found), id)
	}
	return found[0], nil
}

func (k *Keeper) copy(kind string) (id string, err error) {
	from := filepath.Join(k.Home, kind)
	size := disk.Size(from)
	if size == 0 {
		return "", nodeproto.Refuse(nodeproto.CodeNotFound, "there are no %s yet", kind)
	} else if space, err := disk.Usage(k.Home); err == nil && space.Free < uint64(size)+k.Gauge().Reserve(space.Total) {
		return "", nodeproto.Refuse(nodeproto.CodeDiskFull, "the disk is too full for a copy of the %s", kind)
	}
	id = time.Now().UTC().Format("20060102T150405.000Z")
	to := k.copyPath(kind, id)
	files, err := os.ReadDir(from)
	err = errors.Join(err, os.MkdirAll(to, 0o700))
	for _, file := range files {
		if err == nil && file.Type().IsRegular() {
			err = disk.Copy(filepath.Join(from, file.Name()), filepath.Join(to, file.Name()), 0o600)
		}
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(to))
	}
	return id, nil
}
