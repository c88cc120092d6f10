// Package reflexes takes a reflex from an idea to a device: it has it checked,
// replays it over the node's history, and pushes it.
package reflexes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/rule"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

const (
	// MaxAtOnce is how many reflexes one request may hold: as many as a node takes.
	MaxAtOnce = 256
	// fanOut is how many nodes are worked on at a time. Each may mean a replay.
	fanOut = 16
)

// Service is safe for concurrent use.
type Service struct {
	Calls   *calls.Service
	History *history.Store
}

// Job is some reflexes to test or to push.
type Job struct {
	// Request says who asks. Its node, command, arguments and note are filled in for each call.
	Request  calls.Request
	Reflexes []nodeproto.ReflexSpec
	// Span is what to replay. Open ends make it the last week.
	Span history.Span
	// Push installs the reflexes on each node that accepts all of them.
	Push bool
}

// Outcome is how one reflex fared on one node.
type Outcome struct {
	Node string `json:"node"`
	ID   string `json:"id"`
	OK   bool   `json:"ok"`
	// Checked is true if the node itself accepted the reflex. For an offline node
	// there is only its stored manifest, which says nothing of its interlocks.
	Checked bool `json:"checked"`
	// Replaces is true if the node has a pushed reflex with this id.
	Replaces bool             `json:"replaces,omitempty"`
	Replay   *Replay          `json:"replay,omitempty"`
	Error    *nodeproto.Error `json:"error"`
	// Key is the key of the reflex that Error is about, if that is known.
	Key string `json:"key,omitempty"`
}

// String is what a person should know about an accepted reflex. All of it is in the hub's own words.
func (o Outcome) String() string {
	text := o.Replay.Summary
	if o.Replaces {
		text += "; replaces the reflex with this id"
	}
	if !o.Checked {
		text += "; the node is offline, so only its last manifest was checked"
	}
	return text
}

// Run does a job on nodes, and returns the outcomes by node and then in the job's order.
func (s *Service) Run(ctx context.Context, nodes []fleet.Node, job Job) ([]Outcome, error) {
	if len(job.Reflexes) == 0 || len(job.Reflexes) > MaxAtOnce {
		return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "give from 1 to %d reflexes", MaxAtOnce)
	}
	for i, spec := range job.Reflexes {
		if slices.ContainsFunc(job.Reflexes[:i], func(earlier nodeproto.ReflexSpec) bool { return earlier.ID == spec.ID }) {
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "two reflexes have the id %.80q", spec.ID)
		}
	}
	outcomes := make([][]Outcome, len(nodes))
	slots := make(chan struct{}, fanOut)
	var wg sync.WaitGroup
	for i, node := range nodes {
		slots <- struct{}{}
		wg.Go(func() {
			outcomes[i] = s.runOn(ctx, node, job)
			<-slots
		})
	}
	wg.Wait()
	return slices.Concat(outcomes...), nil
}

func (s *Service) runOn(ctx context.Context, node fleet.Node, job Job) []Outcome {
	job.Request.Node = node.Name
	outcomes := make([]Outcome, len(job.Reflexes))
	for i, spec := range job.Reflexes {
		o := &outcomes[i]
		*o = Outcome{Node: node.Name, ID: spec.ID}
		err := s.test(ctx, node, job, spec, o)
		o.OK, o.Error = err == nil, nodeproto.AsError(err)
	}
	// Reflexes that come together may depend on each other, as one that fills a tank
	// does on the one that stops it.
	failed := slices.IndexFunc(outcomes, func(o Outcome) bool { return !o.OK })
	for i, spec := range job.Reflexes {
		switch o := &outcomes[i]; {
		case !job.Push || !o.OK:
		case failed >= 0:
			o.OK, o.Error = false, nodeproto.Refuse(nodeproto.CodeCancelled, "not pushed, because %.80q failed", outcomes[failed].ID)
		default:
			job.Request.Note = o.String()
			result := s.call(ctx, job.Request, nodeproto.ReflexAdd, spec)
			if o.OK, o.Error = result.OK, result.Error; !o.OK {
				failed = i
			}
		}
	}
	return outcomes
}

// test checks and replays one reflex, and notes in o what it learns.
func (s *Service) test(ctx context.Context, node fleet.Node, job Job, spec nodeproto.ReflexSpec, o *Outcome) (err error) {
	if _, err = rule.Compile(spec, rule.CatalogOf(node.Manifest)); err != nil {
		if mistake, ok := errors.AsType[*rule.Error](err); ok {
			o.Key = mistake.Key
		}
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	if node.Online || job.Push {
		result := s.call(ctx, job.Request, nodeproto.ReflexCheck, spec)
		var answer struct{ Replaces bool }
		_ = json.Unmarshal(result.Data, &answer) // a node need not say
		err, o.Checked, o.Replaces = result.Err(), result.OK, answer.Replaces
	} else {
		err = errors.Join(checkSteps(node.Manifest, "do", spec.Do), checkSteps(node.Manifest, "undo", spec.Undo))
	}
	if err == nil {
		o.Replay, err = s.replay(ctx, node, spec, job.Span)
	}
	return err
}

// checkSteps stands in for a node that cannot be asked.
func checkSteps(manifest *nodeproto.Manifest, list string, steps []nodeproto.Step) error {
	for i, step := range steps {
		_, _, err := guard.ClearStep(manifest, step)
		if step.Node != "" {
			err = nodeproto.Refuse(nodeproto.CodeBadArgs, "a pushed reflex cannot name a node")
		}
		if err != nil {
			return fmt.Errorf("%s[%d]: %w", list, i, err)
		}
	}
	return nil
}

func (s *Service) call(ctx context.Context, request calls.Request, command *nodeproto.Spec, spec nodeproto.ReflexSpec) calls.Result {
	text, err := nodeproto.Marshal(nodeproto.ReflexArgs{Reflex: spec})
	if err == nil {
		request.Args, err = nodeproto.ParseArgs(text)
	}
	if err != nil {
		return calls.Result{Node: request.Node, Error: nodeproto.AsError(err)}
	}
	request.Command = command.Name
	return s.Calls.Run(ctx, request)
}

// mistakes are the codes of errors that changing the reflex may cure.
var mistakes = []nodeproto.Code{
	nodeproto.CodeBadArgs, nodeproto.CodeUnknownCommand, nodeproto.CodeUnknownDevice, nodeproto.CodeInterlock,
}

// Mistaken reports whether the outcome is a failure because of how the reflex is written.
func (o Outcome) Mistaken() bool { return o.Error != nil && slices.Contains(mistakes, o.Error.Code) }
