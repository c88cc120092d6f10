package chat

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"strings"

	"tendril/hub/agent"
	"tendril/hub/channels"
	"tendril/hub/inbox"
	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/nodeproto"
)

// work is the inbox's worker.
func (s *Service) work(ctx context.Context, work inbox.Work) (turn.Outcome, error) {
	if emit := work.Emit; work.Source != "" {
		work.Emit = func(event turn.Event) {
			if !s.muted(work.Message, work.Source) {
				emit(event)
			}
		}
	}
	outcome, err := s.conclude(ctx, work)
	if err != nil {
		return outcome, err
	}
	if outcome.Status == turn.Failed && outcome.MergedInto == "" {
		s.Log.Warn("a turn failed", "session", work.Session, "error", outcome.Error)
	}
	if work.Deliver != "" && outcome.Status != turn.Silent && outcome.MergedInto == "" && !s.muted(work.Message, work.Deliver) {
		letter := channels.Letter{ID: "reply-" + work.ID, Text: outcome.Summary(), Media: outcome.Media, Agent: work.Session.Agent}
		if err := s.Outgoing.Post(work.Deliver, letter); err != nil {
			s.Log.Error("cannot deliver a reply", "message", work.ID, "error", err)
		}
	}
	heard := outcome
	if work.Deliver == "" && s.muted(work.Message, work.Source) {
		heard = turn.Outcome{ID: outcome.ID, Status: turn.Silent, Usage: outcome.Usage, MergedInto: outcome.MergedInto}
	}
	for _, finish := range s.Finishers {
		finish(work.Message, heard)
	}
	return outcome, nil
}

// muted is never true of a slash command, whose answer is the hub's own.
func (s *Service) muted(message turn.Message, address string) bool {
	if address == "" || s.Muted == nil || !s.Muted(message, address) {
		return false
	}
	_, _, command := parseSlash(message)
	return !command
}

// conclude returns the turn's outcome once that is on the disk: in the transcript, or else in the inbox.
func (s *Service) conclude(ctx context.Context, work inbox.Work) (turn.Outcome, error) {
	if work.Kept != nil {
		return *work.Kept, nil
	}
	outcome, err := s.record(ctx, work)
	if err == nil || errors.Is(err, inbox.ErrShutdown) {
		return outcome, err
	} else if outcome.Status == "" { // otherwise the transcript has it, though not synced
		outcome = turn.Outcome{ID: work.ID, Status: turn.Failed, Error: nodeproto.AsError(err)}
	}
	return outcome, work.Keep(outcome)
}

// record brings the transcript to the turn's outcome, from wherever it stands.
func (s *Service) record(ctx context.Context, work inbox.Work) (turn.Outcome, error) {
	if inbox.Interrupted(ctx) {
		return turn.Outcome{}, inbox.ErrShutdown
	}
	transcript, err := s.Sessions.Open(work.Session)
	if err != nil {
		return turn.Outcome{}, err
	}
	defer transcript.Close()
	var sofar []sessions.Entry
	if work.Resumed {
		if sofar, err = transcript.Recall(work.ID); err != nil {
			return turn.Outcome{}, err
		}
	}
	if len(sofar) > 0 && sofar[len(sofar)-1].Type == sessions.Outcome {
		return summarise(sofar), transcript.Sync() // the hub that wrote it may have died before it could
	}

	end, merged := mergedEnd(work.Message, transcript)
	if !merged {
		notice, err := s.answer(ctx, work, transcript, sofar)
		if err != nil && inbox.Interrupted(ctx) {
			return turn.Outcome{}, inbox.ErrShutdown
		}
		end = sessions.Entry{Text: notice, Status: status(transcript.Turn(work.ID), notice, err), Error: nodeproto.AsError(err)}
	}
	if end.Turn, end.Type = work.ID, sessions.Outcome; end.Text != "" {
		work.Emit(turn.Event{Text: end.Text})
	}
	if err := transcript.Append(end); err != nil {
		return turn.Outcome{}, err
	}
	return summarise(transcript.Turn(work.ID)), transcript.Sync()
}

// mergedEnd is the outcome of a message that has joined the turn before it. It shares
// that turn's failure, but not its reply, which goes out once.
func mergedEnd(message turn.Message, transcript *sessions.Session) (end sessions.Entry, merged bool) {
	host, merged := transcript.Host(message.ID)
	if host.Status == turn.Answered {
		host.Status = turn.Silent
	}
	return sessions.Entry{MergedInto: host.Turn, Status: host.Status, Error: host.Error}, merged
}

func status(entries []sessions.Entry, notice string, err error) turn.Status {
	switch {
	case nodeproto.Is(err, nodeproto.CodeCancelled):
		return turn.Stopped
	case err != nil:
		return turn.Failed
	case notice == "" && summarise(entries).Reply == "":
		return turn.Silent
	}
	return turn.Answered
}

// answer works on a message, and returns any words of the hub's own with which it ends.
func (s *Service) answer(ctx context.Context, work inbox.Work, transcript *sessions.Session, sofar []sessions.Entry) (notice string, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			s.Log.Error("a turn crashed", "session", work.Session, "error", fault, "stack", string(debug.Stack()))
			err = nodeproto.Fail(nodeproto.CodeFailed, "a fault in the hub ended the turn, and its log has the details: %v", fault)
		}
	}()
	a, err := s.Agents.Find(work.Session.Agent)
	if err != nil {
		return "", err
	}
	if work.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, work.Timeout, nodeproto.Fail(nodeproto.CodeTimeout, "the turn reached its time limit of %v", work.Timeout))
		defer cancel()
	}
	job := agent.Job{Message: work.Message, Transcript: transcript, Resumed: work.Resumed, Emit: work.Emit, Waiting: work.Waiting}
	switch name, rest, _ := parseSlash(work.Message); {
	case name == "new" || name == "reset":
		return startAfresh(ctx, a, job, name == "new")
	case name == "compact":
		return a.Compact(ctx, job, rest)
	case len(sofar) == 0:
		if job.Message, notice = a.Hear(ctx, job.Message, job.Emit); len(job.Files) > 0 && inbox.Interrupted(ctx) {
			return "", inbox.ErrShutdown // it is heard when the turn resumes
		}
		if err = a.Begin(job); err == nil && notice != "" && ctx.Err() == nil {
			return notice, nil
		}
	case sofar[0].Type != sessions.User:
		err = errors.New("the turn was too long to take up again after the hub stopped")
	}
	if err != nil {
		return "", err
	}
	job.Verbose = s.isVerbose(work.Message)
	return a.Run(ctx, job)
}

// summarise reads a turn's outcome off its entries.
func summarise(entries []sessions.Entry) (outcome turn.Outcome) {
	for _, entry := range entries {
		outcome.ID, outcome.Usage = entry.Turn, outcome.Usage.Add(entry.Usage)
		switch entry.Type {
		case sessions.Assistant:
			outcome.Reply, outcome.Truncated = "", entry.Truncated
			if text := strings.TrimSpace(entry.Text); len(entry.Calls) == 0 && text != turn.NoReply {
				outcome.Reply = text
			}
		case sessions.Result:
			outcome.Media = append(outcome.Media, entry.Media...)
		case sessions.Reset:
			outcome.Afresh = true
		case sessions.Outcome:
			outcome.Status, outcome.Error, outcome.Reply = entry.Status, entry.Error, cmp.Or(entry.Text, outcome.Reply)
			outcome.MergedInto = entry.MergedInto
		}
	}
	return outcome
}
