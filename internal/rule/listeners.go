package rule

import (
	"path"
	"slices"
	"strings"
)

// maxCached is how many event names keep their list of listeners.
const maxCached = 1 << 15

// listeners finds the rules whose "on" matches an event.
type listeners struct {
	exact    map[string][]*instance
	patterns []*instance
	cache    map[string][]*instance // spares trying every pattern on every event
}

func isPattern(on string) bool { return strings.ContainsAny(on, "*?[") }

func (l *listeners) add(in *instance) {
	l.edit(in.spec.On, func(list []*instance) []*instance { return append(list, in) })
}

func (l *listeners) remove(in *instance) {
	l.edit(in.spec.On, func(list []*instance) []*instance { return without(list, in) })
}

func (l *listeners) edit(on string, change func([]*instance) []*instance) {
	switch {
	case on == "":
		return
	case isPattern(on):
		l.patterns = change(l.patterns)
	default:
		if l.exact[on] = change(l.exact[on]); len(l.exact[on]) == 0 {
			delete(l.exact, on)
		}
	}
	l.cache = nil
}

func (l *listeners) of(event string) []*instance {
	if len(l.patterns) == 0 {
		return l.exact[event]
	}
	if found, ok := l.cache[event]; ok {
		return found
	}
	found := slices.Clone(l.exact[event])
	for _, in := range l.patterns {
		if matched, _ := path.Match(in.spec.On, event); matched {
			found = append(found, in)
		}
	}
	if l.cache == nil || len(l.cache) >= maxCached {
		l.cache = map[string][]*instance{}
	}
	l.cache[event] = found
	return found
}
