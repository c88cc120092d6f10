package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"tendril/hub/agent"
	"tendril/hub/inbox"
	"tendril/hub/models"
	"tendril/hub/sessions"
	"tendril/hub/slash"
	"tendril/hub/turn"
	"tendril/nodeproto"
)

// saveWithin is how long /new waits for the model to pick the key points.
const saveWithin = 2 * time.Minute

// inTurn queues a command that changes the conversation, for [Service.answer] to carry out.
func inTurn(_ context.Context, o slash.Order) (turn.Message, error) {
	if o.Command.Usage == "" && o.Rest != "" { // the words would be lost
		_, err := o.Misused()
		return o.Message, err
	}
	o.Queue = turn.FollowUp
	return o.Message, nil
}

// startAfresh hides the conversation from the model, whether or not its key points could be saved.
func startAfresh(ctx context.Context, a *agent.Agent, job agent.Job, save bool) (notice string, err error) {
	notice = "Started afresh. The transcript keeps what was said before" + job.Transcript.Proviso() + "."
	if save && ctx.Err() == nil {
		saving, cancel := context.WithTimeoutCause(ctx, saveWithin, nodeproto.Fail(nodeproto.CodeTimeout, "the model took over %v", saveWithin))
		defer cancel()
		switch saved, err := a.Save(saving, job); {
		case err != nil && !errors.Is(err, models.ErrNoModel):
			notice += fmt.Sprintf(" Its key points could not be saved: %v", err)
		case saved > 0:
			notice += " Its key points are in today's notes."
		}
	}
	// The message that interrupts was meant for the new conversation.
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, inbox.ErrOvertaken) {
		return "", cause
	}
	return notice, job.Transcript.Append(sessions.Entry{Turn: job.ID, Type: sessions.Reset, Speaker: sessions.Speaker{From: job.From.Name}})
}

func (s *Service) context(ctx context.Context, o slash.Order) (turn.Outcome, error) {
	a, err := s.Agents.Find(o.Session.Agent)
	if err != nil {
		return turn.Outcome{}, err
	}
	live, err := s.Sessions.Live(o.Session)
	if err != nil {
		return turn.Outcome{}, err
	}
	survey, err := a.Survey(ctx, o.Message, live)
	return turn.Outcome{Reply: survey}, err
}

func (s *Service) setVerbose(_ context.Context, o slash.Order) (turn.Outcome, error) {
	switch strings.ToLower(o.Rest) {
	case "", "on", "full":
		if err := s.verbose.Put(o.Session.String(), true); err != nil {
			return turn.Outcome{}, err
		}
		return slash.Say("Verbose is on: owners' turns here report their steps, until /verbose off.")
	case "off":
		if err := s.verbose.Delete(o.Session.String()); err != nil {
			return turn.Outcome{}, err
		}
		return slash.Say("Verbose is off.")
	}
	return o.Misused()
}

// isVerbose is never true where others would read what tools return.
func (s *Service) isVerbose(message turn.Message) bool {
	on, _, _ := s.verbose.Get(message.Session.String()) // not worth failing a turn for
	return on && !message.Public()
}
