package reflex

import (
	"slices"
	"time"

	"tendril/internal/rule"
)

// echoWithin is how soon after a write a change of the output's file is put down to it.
const echoWithin = 2 * time.Second

// causeOfSample recognises the first sample that shows what a reflex wrote. It needs r.mu.
func (r *Runner) causeOfSample(device string, value any) *rule.Cause {
	o := r.outputs[device]
	if o == nil || o.level == nil {
		return nil
	}
	if on, isSwitch := value.(bool); isSwitch {
		value = map[bool]float64{true: 1}[on]
	}
	if value != o.level {
		return nil
	}
	o.level = nil
	return o.cause
}

// causeOfEvent recognises a watcher seeing the file that a reflex wrote. It needs r.mu.
func (r *Runner) causeOfEvent(data map[string]any, now rule.Moment) *rule.Cause {
	if path, ok := data["path"].(string); ok {
		for _, o := range r.outputs {
			if now.Mono-o.wrote < echoWithin && slices.Contains(o.paths, path) {
				return o.cause
			}
		}
	}
	return nil
}
