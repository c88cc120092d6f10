//go:build !lean

package reflex

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"tendril/internal/blob"
	"tendril/internal/bootclock"
	"tendril/internal/rule"
	"tendril/internal/storm"
	"tendril/nodeproto"
	"tendril/nodeproto/modelproto"
	"tendril/sensors"
)

func isQuestion(action nodeproto.Action) bool { return action.Name == modelproto.Ask.Name }

func checkQuestion(action nodeproto.Action) error {
	q, err := modelproto.ParseQuestion(action.Raw)
	if err == nil && q.Picture != nil {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "to ask about a picture, put a camera.snap step before this one")
	}
	return err
}

// sight is what the commands before a question have come to.
type sight struct {
	picture sensors.Reply
	failed  bool
}

func (s *sight) note(reply sensors.Reply, err error) {
	if s.failed = s.failed || err != nil; strings.HasPrefix(reply.MediaType, "image/") {
		s.picture = reply
	}
}

// ask puts a question to the model, and does not wait: the answer comes as the event
// REFLEX.answered. Questions do not queue, or each answer would be older than the last.
func (r *Runner) ask(j *job, t *task, seen sight) (err error) {
	if seen.failed {
		// Without its picture, a model would answer all the same.
		return nodeproto.Refuse(nodeproto.CodeFailed, "the question was not asked, because a step before it failed")
	} else if seen.picture.Media != nil {
		args := maps.Clone(t.Args)
		args["picture"] = blob.Of(seen.picture.Media, seen.picture.MediaType)
		illustrated := *t.act
		if illustrated.Raw, err = nodeproto.Marshal(args); err != nil {
			return err
		}
		t.act = &illustrated
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if j.lane.asking {
		return nodeproto.Refuse(nodeproto.CodeBusy, "the model has not answered the last question yet")
	}
	j.lane.asking = true
	r.jobs.Go(func() {
		reply, err := r.command(t, seen.picture.Media)
		r.mu.Lock()
		j.lane.asking = false
		r.mu.Unlock()
		if err == nil {
			r.answered(j, t, reply)
		} else if t.untilHalt.Err() == nil {
			r.failed(j, t, err)
		}
	})
	return nil
}

// answered drops an answer that a halt has overtaken, or whose question is no longer the reflex's.
func (r *Runner) answered(j *job, t *task, reply sensors.Reply) {
	answer, _ := reply.Data.(map[string]any)
	r.step(func(now rule.Moment) []rule.Effect {
		if x := r.reflexes[j.effect.Rule]; t.untilHalt.Err() != nil || x == nil || !x.has(t.step) {
			return nil
		}
		return r.happen(now, j.effect.Cause, storm.Event{Name: j.effect.Rule + ".answered", Data: answer})
	})
}

func (x *Reflex) has(step nodeproto.Step) bool {
	return slices.ContainsFunc(slices.Concat(x.do, x.undo), func(a *act) bool { return reflect.DeepEqual(a.step, step) })
}

// Readings returns the values that are fresh, by name.
func (r *Runner) Readings() map[string]any {
	r.mu.Lock()
	defer r.mu.Unlock()
	fresh, now := map[string]any{}, bootclock.Since()
	for name, latest := range r.latest {
		if latest.value != nil && now < latest.until {
			fresh[name] = latest.value
		}
	}
	return fresh
}
