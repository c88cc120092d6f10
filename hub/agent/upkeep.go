package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tendril/hub/agent/compaction"
	"tendril/hub/sessions"
	"tendril/internal/llm"
	"tendril/nodeproto"
)

func (r *run) compactor(info llm.Info) *compaction.Job {
	return &compaction.Job{Agent: r.Outfit, Blobs: r.Blobs, Rules: r.Rules, Message: r.Message, Transcript: r.Transcript, Info: info, Zone: r.zone, Progress: r.warn}
}

// makeRoom summarises and captions what the next request would have to leave out, and
// returns the plan for that request, if the model is known. Where the model fails at
// either, the turn goes on without, and the next turn tries again.
func (r *run) makeRoom(ctx context.Context) (*plan, error) {
	// A sender that keeps its own history would pay for the same summary in every request.
	if r.info.Window == 0 || len(r.Earlier) > 0 {
		return nil, nil
	}
	info := r.info
	info.Window = min(info.Window, outgrown(r.Transcript.Live().Entries, info.Window))
	p, err := r.plan(r.Transcript.Live(), info)
	if err != nil {
		return nil, err
	}
	if due := p.view.Due(r.compaction.MaxMessages); due > 0 && !r.noSummaries {
		r.noSummaries = r.failed(ctx, "summarise earlier messages", r.compactor(info).Compact(ctx, due, ""))
		if p, err = r.plan(r.Transcript.Live(), info); err != nil {
			return nil, err
		}
	}
	if len(p.view.Undescribed) > 0 && !r.noCaptions {
		r.noCaptions = r.failed(ctx, "describe earlier pictures", r.compactor(info).Caption(ctx, p.view.Undescribed))
		p, err = r.plan(r.Transcript.Live(), info)
	}
	return p, cmp.Or(context.Cause(ctx), err)
}

func (r *run) failed(ctx context.Context, task string, err error) bool {
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot "+task, "session", r.Session, "error", err)
		r.warn("cannot %s (%v); they are kept for the next try", task, err)
	}
	return err != nil
}

// outgrown is the window that the last step found too small, as a fallback's may be, or else otherwise.
func outgrown(entries []sessions.Entry, otherwise int) int {
	for i := range slices.Backward(entries) {
		if entry := &entries[i]; entry.Window > 0 {
			return entry.Window
		} else if entry.Type == sessions.Assistant || entry.Type == sessions.Summary {
			break
		}
	}
	return otherwise
}

// Compact puts a summary in the place of the whole conversation, and says how that went.
func (a *Agent) Compact(ctx context.Context, job Job, focus string) (notice string, err error) {
	messages := spoken(job.Transcript)
	if messages == 0 {
		return "There is nothing to summarise.", nil
	}
	_, info, err := a.Models.Describe(ctx, job.Message)
	if err == nil {
		err = a.newRun(job).compactor(info).Compact(ctx, len(job.Transcript.Live().Entries), focus)
	}
	if cause := context.Cause(ctx); err != nil && cause != nil {
		return "", cause
	} else if err != nil {
		return "", nodeproto.Fail(nodeproto.AsError(err).Code, "the conversation could not be summarised, and nothing of it is lost: %v", err)
	}
	return fmt.Sprintf("A summary now stands for %d messages. The transcript keeps them%s.", messages, job.Transcript.Proviso()), nil
}

// Save writes the key points of the conversation to the day's notes, and counts those.
func (a *Agent) Save(ctx context.Context, job Job) (saved int, err error) {
	if spoken(job.Transcript) == 0 {
		return 0, nil
	}
	_, info, err := a.Models.Describe(ctx, job.Message)
	if err != nil {
		return 0, err
	}
	return a.newRun(job).compactor(info).Save(ctx)
}

// spoken counts the messages that no summary covers.
func spoken(transcript *sessions.Session) (count int) {
	for _, entry := range transcript.Live().Entries {
		if entry.Type == sessions.User || entry.Type == sessions.Assistant {
			count++
		}
	}
	return count
}
