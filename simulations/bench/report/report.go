package report

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Report is the outcome of one run.
type Report struct {
	Machine string `json:"machine"`
	// Fsync is the median time, in seconds, to append to a file and sync it.
	Fsync float64 `json:"fsyncSeconds"`
	// Versions has a line for each program, as in "Mosquitto 2.0.11".
	Versions []string `json:"versions"`
	Rows     []Row    `json:"rows"`
}

// MarshalJSON adds the ratio and the verdict.
func (r Row) MarshalJSON() ([]byte, error) {
	type plain Row
	return json.Marshal(struct {
		plain
		Ratio   float64 `json:"ratio,omitempty"`
		Verdict string  `json:"verdict,omitempty"`
	}{plain(r), r.Ratio(), r.Verdict()})
}

// Markdown is a table, and under it what it was measured on.
func (r Report) Markdown() string {
	var text strings.Builder
	fsync := Seconds.format(r.Fsync)
	text.WriteString("| | Tendril | Peers | Ratio | Target | Verdict |\n|---|---|---|---|---|---|\n")
	for _, row := range r.Rows {
		ours := row.show(row.Figures[0])
		if row.Durable {
			ours += " (fsync " + fsync + ")"
		}
		var peers []string
		for _, figure := range row.Figures[1:] {
			peers = append(peers, figure.Who+": "+row.show(figure))
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s |\n", row.What, ours, strings.Join(peers, "; "), row.showRatio(), row.showTarget(), row.Verdict())
	}
	fmt.Fprintf(&text, "\nMachine: %s. One fsync takes %s.\nPrograms: %s.", r.Machine, fsync, strings.Join(r.Versions, ", "))
	return text.String()
}

func (r Row) show(f Figure) string {
	if f.GaveUp {
		return "not within " + r.Unit.format(f.Value)
	}
	return r.Unit.format(f.Value)
}

func (r Row) showRatio() string {
	if r.Ratio() == 0 {
		return ""
	}
	rival, _ := r.rival()
	return multiple(r.Ratio()) + " of " + rival.Who
}

func (r Row) showTarget() string {
	switch t := r.Target; {
	case t == Target{}:
		return ""
	case t.Peer != "":
		return fmt.Sprintf("%s %s of %s", t.Relation, multiple(t.Bound), t.Peer)
	default:
		return fmt.Sprintf("%s %s", t.Relation, r.Unit.format(t.Bound))
	}
}
