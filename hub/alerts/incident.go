package alerts

import (
	"slices"
	"time"
)

// State is how far an alert has got.
type State string

// The states.
const (
	// Raised has been sent, and nobody has answered.
	Raised State = "open"
	// Acknowledged has no more reminders. One on a condition stays open until that ends.
	Acknowledged State = "acknowledged"
	// Cleared means that its condition has ended, on every node.
	Cleared State = "cleared"
	// Expired is an event's that nobody answered for a day, or one whose entry in the config changed.
	Expired State = "expired"
)

// Alert is one trouble, however many nodes or events are in it.
type Alert struct {
	ID string `json:"id"`
	// Name is the id of its entry in the config.
	Name   string `json:"name"`
	State  State  `json:"state"`
	Text   string `json:"text"`
	Urgent bool   `json:"urgent,omitempty"`
	// Count is how many events or crossings it stands for.
	Count int `json:"count"`
	// Nodes are those that it is still about.
	Nodes          []string  `json:"nodes"`
	Opened         time.Time `json:"opened"`
	Closed         time.Time `json:"closed,omitzero"`
	AcknowledgedBy string    `json:"acknowledgedBy,omitempty"`
}

// incident is an [Alert] as it is kept.
type incident struct {
	Alert
	// Subjects are its nodes, and whether each is still in trouble. A condition
	// over the whole fleet has the one subject "".
	Subjects map[string]bool `json:"subjects,omitempty"`
	Title    string          `json:"title,omitempty"`
	// Lines tell the first few occurrences, until it is announced.
	Lines     []line    `json:"lines,omitempty"`
	ClearText string    `json:"clearText,omitempty"`
	Grew      time.Time `json:"grew"`
	Told      time.Time `json:"told,omitzero"`
}

type line struct {
	Node      string    `json:"node,omitempty"`
	Text      string    `json:"text"`
	Time      time.Time `json:"time"`
	Estimated bool      `json:"estimated,omitempty"`
}

// troubled lists the subjects that have not cleared.
func (in *incident) troubled() []string {
	nodes := []string{}
	for node, still := range in.Subjects {
		if still {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

func (in *incident) view() Alert {
	alert := in.Alert
	alert.Nodes = slices.DeleteFunc(in.troubled(), func(node string) bool { return node == "" })
	return alert
}
