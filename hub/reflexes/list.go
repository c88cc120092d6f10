package reflexes

import (
	"encoding/json"
	"strings"
	"time"

	"tendril/hub/calls"
	"tendril/hub/history"
	"tendril/nodeproto"
)

// Listed is one of a node's reflexes.
type Listed struct {
	Node string `json:"node"`
	nodeproto.ReflexStatus
}

// List reads a node's answer to [nodeproto.ReflexList].
func List(result calls.Result) (listed []Listed, err error) {
	if result.Error != nil {
		return nil, result.Error
	}
	if err := json.Unmarshal(result.Data, &listed); err != nil {
		return nil, nodeproto.Fail(nodeproto.CodeFailed, "the node's list of reflexes is malformed: %.200v", err)
	}
	for i := range listed {
		listed[i].Node = result.Node
	}
	return listed, nil
}

// Source says where the reflex is kept, and so who can change it.
func (l Listed) Source() string {
	if l.Pushed {
		return "pushed"
	}
	return "edge.yaml"
}

// Trigger says on one line what sets the reflex off.
func (l Listed) Trigger() string {
	var words []string
	for _, part := range [][2]string{
		{"on", l.On}, {"every", history.FormatPeriod(time.Duration(l.Every))}, {"cron", l.Cron},
		{"when", l.When}, {"for", history.FormatPeriod(time.Duration(l.For))},
	} {
		if part[1] != "" && part[1] != "0s" {
			words = append(words, part[:]...)
		}
	}
	return strings.Join(words, " ")
}
