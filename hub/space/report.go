package space

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"tendril/hub/audit"
	"tendril/internal/blob"
	"tendril/internal/disk"
)

// Report says what takes the room in a home. Sizes are in bytes.
type Report struct {
	Home  string `json:"home"`
	Total uint64 `json:"total"`
	Free  uint64 `json:"free"`
	// WarnBelow is the free space at which the alert is raised, and FullBelow that at which writes are refused.
	WarnBelow uint64 `json:"warnBelow"`
	FullBelow uint64 `json:"fullBelow"`
	// Parts has the largest first.
	Parts []Part `json:"parts"`
}

// Part is one kind of thing in the home.
type Part struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Pinned is how much of Size is pinned, where that is known.
	Pinned int64 `json:"pinned,omitempty"`
	// Limit is empty if disk sets none.
	Limit string `json:"limit,omitempty"`
}

// Report measures the home. Workspaces that are kept elsewhere are not in it.
func (k *Keeper) Report() (Report, error) {
	space, err := disk.Usage(k.Home)
	if err != nil {
		return Report{}, err
	}
	items, err := k.Items()
	if err != nil {
		return Report{}, err
	}
	entries, err := os.ReadDir(k.Home)
	if err != nil {
		return Report{}, err
	}
	parts := map[string]*Part{}
	for name, limit := range map[string]Limit{
		string(blob.Media): k.Media, string(blob.Sent): k.Sent, string(blob.Report): k.Reports, Job: k.Options.Jobs,
		string(blob.Transit): transit, Logs: k.Logs, Traces: k.Traces, History: {MaxSize: k.Options.History.MaxSize},
		"audit": k.Audit, "agents": {MaxAge: k.Transcripts.MaxAge},
	} {
		parts[name] = &Part{Name: name, Limit: limit.String()}
	}
	for _, item := range items {
		if parts[item.Kind].Size += item.Size; item.Pinned {
			parts[item.Kind].Pinned += item.Size
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case name == "files" || name == "jobs" || name == copiesFolder:
			continue // counted as items
		case name == "store":
			name = History
		case name == audit.HubsFolder:
			name = "audit"
		case !entry.IsDir():
			name = "other"
		}
		parts[name] = cmp.Or(parts[name], &Part{Name: name})
		parts[name].Size += disk.Size(filepath.Join(k.Home, entry.Name()))
	}
	gauge := k.Gauge()
	r := Report{Home: k.Home, Total: space.Total, Free: space.Free, WarnBelow: gauge.WarnBelow(space.Total), FullBelow: gauge.Reserve(space.Total)}
	for _, part := range parts {
		r.Parts = append(r.Parts, *part)
	}
	slices.SortFunc(r.Parts, func(a, b Part) int { return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name)) })
	return r, nil
}
