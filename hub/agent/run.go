package agent

import (
	"context"
	"errors"
	"fmt"

	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/nodeproto"
)

// Job is one message to answer.
type Job struct {
	turn.Message
	Transcript *sessions.Session
	// Resumed is true if an earlier hub process accepted the message.
	Resumed bool
	Emit    func(turn.Event)
}

// run is one turn in progress.
type run struct {
	*Agent
	Job
	info   llm.Info // of the model in use
	spoke  bool     // some text has been emitted
	warned map[string]bool
}

// Run carries a turn to its end. It returns any words of the hub's own with
// which the turn ends; the model's are in the transcript.
func (a *Agent) Run(ctx context.Context, job Job) (notice string, err error) {
	r := &run{Agent: a, Job: job, warned: map[string]bool{}}
	for {
		if err := context.Cause(ctx); err != nil {
			return "", err
		}
		progress := review(job.Transcript.Turn(job.ID))
		if progress.answered {
			return "", nil
		}
		if notice, err := progress.limit(a.MaxSteps); notice != "" || err != nil {
			return notice, err
		}
		if progress.next != nil {
			err = r.useTool(ctx, *progress.next, progress)
		} else {
			err = r.think(ctx)
		}
		if err != nil {
			return "", err
		}
	}
}

func (r *run) record(entry sessions.Entry) error {
	entry.Turn = r.Message.ID
	return r.Transcript.Append(entry)
}

// think asks each model in turn until one answers, and records the answer.
func (r *run) think(ctx context.Context) error {
	models, err := r.models.get(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for i, m := range models {
		reply, begun, err := r.ask(ctx, m)
		if err == nil {
			return r.record(sessions.Entry{
				Type: sessions.Assistant, Model: m.name, Text: reply.Text, Calls: reply.Calls, Usage: reply.Usage, Truncated: reply.Truncated,
			})
		}
		if cause := context.Cause(ctx); cause != nil {
			return cause
		}
		failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
		if begun {
			break // another model's answer would be spliced onto half of this one's
		}
		if i+1 < len(models) {
			r.Emit(turn.Event{Progress: fmt.Sprintf("%s failed (%v); trying %s", m.name, err, models[i+1].name)})
		}
	}
	if err = errors.Join(failures...); nodeproto.Is(err, nodeproto.CodeTooLarge) {
		return err
	}
	return nodeproto.Fail(nodeproto.CodeUnavailable, "%v", err)
}

// ask gets one reply, asking again more modestly when the model refuses tools,
// pictures or the size. begun says whether any text has gone out.
func (r *run) ask(ctx context.Context, m model) (reply llm.Reply, begun bool, err error) {
	const tries = 4
	shrink := 1
	for range tries {
		if r.info, err = m.Describe(ctx); err != nil {
			return reply, false, err
		}
		r.info.Window /= shrink
		var request llm.Request
		if request, err = r.request(m.name); err != nil {
			return reply, false, err
		}
		reply, err = m.Chat(ctx, request, func(delta llm.Delta) {
			if delta.Text != "" && !begun {
				if r.spoke {
					delta.Text = "\n\n" + delta.Text
				}
				begun, r.spoke = true, true
			}
			r.Emit(turn.Event{Text: delta.Text, Progress: delta.Progress})
		})
		switch {
		case begun:
			return reply, true, err
		case errors.Is(err, llm.ErrOverflow):
			if now, _ := m.Describe(ctx); now.Window/shrink == r.info.Window {
				shrink *= 2 // the window was right, so the estimate of tokens was not
			}
		case !errors.Is(err, llm.ErrNoTools) && !errors.Is(err, llm.ErrNoVision):
			return reply, false, err
		}
	}
	return reply, false, err
}

// warn tells the sender something once in a turn.
func (r *run) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !r.warned[text] {
		r.warned[text] = true
		r.Emit(turn.Event{Progress: text})
	}
}
