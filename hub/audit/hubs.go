package audit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// HubsFolder holds the chains of a cluster's hubs, each in a folder of the hub's name.
// A log in such a folder is written alone, but read and verified with those beside it.
const HubsFolder = "audit-by-hub"

// hubsOf returns the folder that holds dir's chain among those of a cluster, the hub
// whose chain it is, and all the hubs. For a single hub there are none.
func hubsOf(dir string) (parent, own string, hubs []string, err error) {
	target, _ := filepath.EvalSymlinks(dir) // a single hub's may not be there yet
	if parent = filepath.Dir(target); filepath.Base(parent) != HubsFolder {
		return "", "", nil, nil
	}
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() {
			hubs = append(hubs, entry.Name())
		}
	}
	return parent, filepath.Base(target), hubs, err
}

// gather returns what read finds in each chain, by time if there are several.
func (l *Log) gather(read func(dir string) ([]Entry, error)) ([]Entry, error) {
	parent, _, hubs, err := hubsOf(l.dir)
	if err == nil && hubs == nil {
		return read(l.dir)
	}
	all := []Entry{}
	for _, hub := range hubs {
		entries, failure := read(filepath.Join(parent, hub))
		for i := range entries {
			entries[i].Hub = hub
		}
		all, err = append(all, entries...), errors.Join(err, failure)
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return all, err
}

func (r *Report) addOthers(dir, since string) error {
	parent, own, hubs, err := hubsOf(dir)
	if err != nil || hubs == nil {
		return err
	}
	r.Hubs, r.ExpiredElsewhere = map[string]Head{own: r.Head}, map[string]Head{}
	for _, hub := range slices.DeleteFunc(hubs, func(hub string) bool { return hub == own }) {
		other, err := verifyChain(filepath.Join(parent, hub), since)
		if err != nil {
			return err
		}
		r.Entries, r.Unchained, r.Torn = r.Entries+other.Entries, r.Unchained+other.Unchained, r.Torn+other.Torn
		if r.Hubs[hub] = other.Head; other.Expired.Seq > 0 {
			r.ExpiredElsewhere[hub] = other.Expired
		}
		for _, problem := range other.Problems[:min(len(other.Problems), maxProblems-len(r.Problems))] {
			r.Problems = append(r.Problems, fmt.Sprintf("hub %s: %s", hub, problem))
		}
	}
	return nil
}
