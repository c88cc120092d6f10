// Package backup writes all that a hub has stored to one zip file, and fills an empty home from it.
package backup

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tendril/hub/settings"
	"tendril/internal/disk"
	"tendril/internal/store"
	"tendril/internal/version"
)

// What the zip holds, and the format that its label names.
const (
	labelEntry = "backup.json"
	storeEntry = "store.export"
	homeFolder = "home/"
	format     = 1
)

// outsideFolder is where a restored home has the workspaces that were kept elsewhere.
const outsideFolder = "outside"

// bundleFolder has models and programs, often gigabytes of them, which can be added again.
const bundleFolder = "bundle"

// leftOut are the paths in a home that mean nothing to another process, or that it rebuilds.
// The installers that were on offer go with their invites.
var leftOut = []string{
	"store", "url", "logs", ".check-*", "agents/*/memory", "sandboxes/tmp", "files/*.partial", "demo/*/outbox", "cluster", "installers.json", bundleFolder,
}

type label struct {
	Version  int       `json:"version"`
	Taken    time.Time `json:"taken"`
	Software string    `json:"software"`
	// Outside has the folders of the workspaces that were not in the home, by agent.
	Outside map[string]string `json:"outside,omitempty"`
	// Cluster is true if the home was a cluster's shared folder, and Bundle if it had a bundle.
	Cluster bool `json:"cluster,omitempty"`
	Bundle  bool `json:"bundle,omitempty"`
}

// Write writes a backup of the hub that has these settings and this store. The hub may be running.
func Write(w io.Writer, hub *settings.Hub, db *store.DB) error {
	about := label{Version: format, Taken: time.Now().UTC(), Software: version.Number, Outside: map[string]string{}}
	bundled, _ := os.ReadDir(filepath.Join(hub.Home, bundleFolder)) // most hubs have none
	about.Cluster, about.Bundle = hub.Cluster.IsSet(), len(bundled) > 0
	for _, agent := range hub.Agents {
		if !disk.Within(agent.Workspace, hub.Home) {
			about.Outside[agent.ID] = agent.Workspace
		}
	}
	a := archiver{Writer: zip.NewWriter(w), home: hub.Home}
	packer, _ := flate.NewWriter(nil, flate.BestSpeed) // a megabyte, so one serves every file
	a.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		packer.Reset(w)
		return packer, nil
	})
	if err := a.add(labelEntry, about.Taken, func(w io.Writer) error { return json.NewEncoder(w).Encode(about) }); err != nil {
		return err
	}
	// The store goes first, so that every file which it names is already there to be copied.
	if err := a.add(storeEntry, about.Taken, db.Export); err != nil {
		return err
	}
	if err := a.addFolder(hub.Home, ""); err != nil {
		return err
	}
	for agent, dir := range about.Outside {
		if err := a.addPath(dir, path.Join(outsideFolder, agent), os.Stat); err != nil {
			return err
		}
	}
	return a.Close()
}

// WriteStopped is [Write] for a single hub that is not running.
func WriteStopped(w io.Writer, hub *settings.Hub) error {
	dir := filepath.Join(hub.Home, "store")
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("no hub has kept a store in %s, so there is nothing to back up", hub.Home)
	}
	db, err := store.Open(dir, store.Large)
	if err != nil {
		return err
	}
	return errors.Join(Write(w, hub, db), db.Close())
}

type archiver struct {
	*zip.Writer
	home string
}

func (a archiver) add(name string, at time.Time, write func(io.Writer) error) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: at}
	header.SetMode(0o600)
	entry, err := a.CreateHeader(header)
	if err != nil {
		return err
	}
	return write(entry)
}

// addFolder adds what is in dir, which a restored home will have as name.
func (a archiver) addFolder(dir, name string) error {
	// A link at the top is the operator's, as to a bigger disk. One further down may be an agent's.
	stat := os.Lstat
	if name == "" {
		stat = os.Stat
	}
	// A second look finds a file that has taken another's place meanwhile.
	added := map[string]bool{}
	for range 2 {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return disk.UnlessGone(err)
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return added[e.Name()] })
		slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return turnOf(a) - turnOf(b) })
		for _, entry := range entries {
			added[entry.Name()] = true
			if err := a.addPath(filepath.Join(dir, entry.Name()), path.Join(name, entry.Name()), stat); err != nil {
				return err
			}
		}
	}
	return nil
}

// turnOf puts logs after other files: they only grow, so none is then shorter than a file
// beside it says. Folders go last, since a transcript may be moved into one.
func turnOf(entry fs.DirEntry) int {
	switch {
	case entry.IsDir():
		return 2
	case filepath.Ext(entry.Name()) == ".jsonl":
		return 1
	}
	return 0
}

func (a archiver) addPath(from, name string, stat func(string) (fs.FileInfo, error)) error {
	matches := func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }
	// A file that is still being written may be this very backup, which would then never end.
	if from == a.home || strings.HasPrefix(path.Base(name), ".tmp-") || slices.ContainsFunc(leftOut, matches) {
		return nil
	}
	info, err := stat(from)
	if err != nil {
		return disk.UnlessGone(err)
	}
	header := &zip.FileHeader{Name: homeFolder + name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	var content io.Reader
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Name += "/"
		if _, err := a.CreateHeader(header); err != nil {
			return err
		}
		return a.addFolder(from, name)
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return disk.UnlessGone(err)
		}
		content = strings.NewReader(target)
	case 0:
		file, err := os.Open(from)
		if err != nil {
			return disk.UnlessGone(err)
		}
		defer file.Close()
		content = file
	default:
		return nil // a socket or a pipe holds nothing
	}
	if strings.HasPrefix(name, "files/") {
		header.Method = zip.Store // pictures and sound are packed already
	}
	entry, err := a.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(entry, content)
	}
	return err
}
