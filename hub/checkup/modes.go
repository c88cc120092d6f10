package checkup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"tendril/hub/audit"
	"tendril/hub/cluster"
	"tendril/hub/doctor"
	"tendril/hub/settings"
	"tendril/internal/disk"
)

// loose is a file that other users have some right to.
type loose struct {
	path string
	mode fs.FileMode
	// link is true if the name only leads to the file.
	link     bool
	severity doctor.Severity
}

// looseFiles looks at the home, and in a cluster at the shared folder too.
func looseFiles(home string) []loose {
	names := []string{".", "token", "tls.key", "grant.key", "store", "audit", audit.HubsFolder, "agents", "traces", "files", "workspace"}
	own := looseIn(home, append(names, settings.File))
	hub, err := cluster.Load(home)
	if err != nil || hub.Home == home {
		return own
	}
	own = slices.DeleteFunc(own, func(f loose) bool {
		target, err := os.Readlink(f.path)
		return err == nil && disk.Within(target, hub.Home)
	})
	return append(own, looseIn(hub.Home, names)...)
}

// looseIn looks at a folder and at the hub's own files right inside it. What lies
// deeper is closed with them.
func looseIn(home string, names []string) (all []loose) {
	const others, othersWrite, othersEnter = 0o077, 0o022, 0o011
	top, err := os.Stat(home)
	if err != nil || runtime.GOOS == "windows" {
		return nil
	}
	for _, name := range names {
		path := filepath.Join(home, name)
		info, err := os.Stat(path)
		if err != nil || info.Mode()&others == 0 {
			continue
		}
		named, err := os.Lstat(path)
		f := loose{path, info.Mode().Perm(), name != "." && (err != nil || named.Mode()&fs.ModeSymlink != 0), doctor.Warning}
		credential := name == "token" || filepath.Ext(name) == ".key"
		switch reachable := top.Mode()&othersEnter != 0 || f.link || name == "."; {
		case reachable && (credential || f.mode&othersWrite != 0):
			f.severity = doctor.Critical
		case !reachable && !credential:
			continue
		}
		all = append(all, f)
	}
	return all
}

func checkModes(home string) (found findings) {
	for _, f := range looseFiles(home) {
		remedy := "`tendril security audit --fix` closes it"
		if f.link {
			remedy = "it is a link: run chmod go= on what it leads to"
		}
		found.add(f.severity, "files", remedy, "%s is open to other users (mode %04o)", f.path, f.mode)
	}
	return found
}

// Fix takes other users' rights to the hub's own files, and lists what it changed.
// It follows no link, and never edits the config.
func Fix(home string) (changes []string, err error) {
	changes = []string{}
	for _, f := range looseFiles(home) {
		if f.link {
			continue
		} else if failure := os.Chmod(f.path, f.mode&0o700); failure != nil {
			err = errors.Join(err, failure)
		} else {
			changes = append(changes, fmt.Sprintf("%s: mode %04o is now %04o", f.path, f.mode, f.mode&0o700))
		}
	}
	return changes, err
}
