// Package agent is the loop that turns a message into model requests, tool calls
// and an outcome. All of its state is in the transcript, so a turn that was cut
// short carries on from wherever the transcript ends.
package agent

import (
	"errors"
	"log/slog"
	"slices"

	"tendril/hub/tools"
	"tendril/internal/blob"
	"tendril/internal/config"
	"tendril/internal/llm"
	"tendril/internal/suggest"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// Options are one entry under "agents" in the hub's config.
type Options struct {
	ID string `json:"id"`
	// Model and Fallbacks are of the form PROVIDER/MODEL.
	Model     string   `json:"model"`
	Fallbacks []string `json:"fallbacks"`
	// Instructions are added to the system prompt.
	Instructions string `json:"instructions"`
	// MaxSteps is how many times one turn may ask the model.
	MaxSteps int `json:"maxSteps"`
	Tools    struct {
		// Allow and Deny are names or patterns. Deny wins, and no Allow means all.
		Allow []string `json:"allow"`
		Deny  []string `json:"deny"`
	} `json:"tools"`
}

// Kit is what every agent is made with.
type Kit struct {
	Providers []llm.Provider
	Tools     []tools.Tool
	Blobs     *blob.Store
	Log       *slog.Logger
}

// Agent is safe for concurrent turns in different sessions.
type Agent struct {
	Options
	models *chain
	tools  []tools.Tool
	blobs  *blob.Store
}

// Roster is the hub's agents, in the order of the config.
type Roster []*Agent

// NewRoster makes an agent for each entry, or one called main if there is none.
func NewRoster(entries []config.Section, kit Kit) (roster Roster, err error) {
	if len(entries) == 0 {
		entries = []config.Section{{}}
	}
	for _, entry := range entries {
		a, err := newAgent(entry, kit)
		if err != nil {
			return nil, entry.Wrap(err)
		}
		if _, err := roster.Find(a.ID); err == nil {
			return nil, entry.Key("id").Errorf("another agent has the id %q", a.ID)
		}
		roster = append(roster, a)
	}
	return roster, nil
}

func newAgent(entry config.Section, kit Kit) (*Agent, error) {
	a := &Agent{Options: Options{ID: "main", MaxSteps: 16}, blobs: kit.Blobs}
	if err := entry.Decode(&a.Options); err != nil {
		return nil, err
	}
	if a.MaxSteps < 1 || a.MaxSteps > 200 {
		return nil, entry.Key("maxSteps").Errorf("must be from 1 to 200")
	}
	var err, toolErr error
	a.models, err = newChain(entry, a.Options, kit)
	a.tools, toolErr = permitted(kit.Tools, a.Tools.Allow, a.Tools.Deny)
	return a, errors.Join(err, entry.Key("tools").Wrap(toolErr), entry.Key("id").Wrap(nodeproto.CheckName("the id", a.ID)))
}

func permitted(all []tools.Tool, allow, deny []string) ([]tools.Tool, error) {
	covers := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return guard.Names(pattern, name) })
	}
	for _, pattern := range slices.Concat(allow, deny) {
		if !slices.ContainsFunc(all, func(t tools.Tool) bool { return guard.Names(pattern, t.Spec.Name) }) {
			return nil, nodeproto.Refuse(nodeproto.CodeBadRequest, "no tool matches %q%s", pattern, suggest.Hint(pattern, toolNames(all)))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(t tools.Tool) bool {
		return covers(deny, t.Spec.Name) || allow != nil && !covers(allow, t.Spec.Name)
	}), nil
}

func toolNames(all []tools.Tool) []string {
	names := make([]string, len(all))
	for i, t := range all {
		names[i] = t.Spec.Name
	}
	return names
}

// Find returns the agent with this id, or the first one if id is empty.
func (r Roster) Find(id string) (*Agent, error) {
	var ids []string
	for _, a := range r {
		if id == "" || id == a.ID {
			return a, nil
		}
		ids = append(ids, a.ID)
	}
	return nil, nodeproto.Refuse(nodeproto.CodeNotFound, "unknown agent %.80q%s", id, suggest.Hint(id, ids))
}

// ModelName is the model that the agent asks first, or "" if it has none yet.
func (a *Agent) ModelName() string { return a.models.name() }
