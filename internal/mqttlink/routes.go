package mqttlink

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxTopic is the longest topic or filter, in bytes.
const maxTopic = 1 << 10

// CheckFilter reports what a broker would hang up on, and so take from every listener.
func CheckFilter(filter string) error {
	if filter == "" || len(filter) > maxTopic || !utf8.ValidString(filter) || strings.ContainsFunc(filter, unprintable) {
		return fmt.Errorf("the topic %.80q must be 1 to %d bytes of printable text", filter, maxTopic)
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if wild(level) && level != "+" && (level != "#" || i < len(levels)-1) || i >= 200 {
			return fmt.Errorf("the topic %.80q has a misplaced + or #, or over 200 levels", filter)
		}
	}
	return nil
}

// CheckTopic is [CheckFilter] for a topic that is published to.
func CheckTopic(topic string) error {
	if wild(topic) {
		return fmt.Errorf("the topic %.80q is published to, so it may have no + or #", topic)
	}
	return CheckFilter(topic)
}

func wild(filter string) bool { return strings.ContainsAny(filter, "+#") }

func unprintable(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
}

// routes is a tree of filters. paho's own router tries every filter on every message.
type routes struct {
	below     map[string]*routes
	listeners map[*Listener]bool
}

func (r *routes) add(l *Listener) {
	for level := range strings.SplitSeq(l.Filter, "/") {
		if r.below == nil {
			r.below = map[string]*routes{}
		}
		if r.below[level] == nil {
			r.below[level] = &routes{}
		}
		r = r.below[level]
	}
	if r.listeners == nil {
		r.listeners = map[*Listener]bool{}
	}
	r.listeners[l] = true
}

// remove reports whether l was the last listener of its filter.
func (r *routes) remove(l *Listener, levels []string) (last bool) {
	if len(levels) == 0 {
		delete(r.listeners, l)
		return len(r.listeners) == 0
	}
	next := r.below[levels[0]]
	if next == nil {
		return false
	}
	if last = next.remove(l, levels[1:]); len(next.listeners)+len(next.below) == 0 {
		delete(r.below, levels[0])
	}
	return last
}

// match visits the listeners whose filter covers a topic with these levels.
func (r *routes) match(levels []string, visit func(*Listener)) {
	if r == nil {
		return
	}
	if all := r.below["#"]; all != nil {
		all.match(nil, visit)
	}
	if len(levels) > 0 {
		r.below[levels[0]].match(levels[1:], visit)
		r.below["+"].match(levels[1:], visit)
		return
	}
	for l := range r.listeners {
		visit(l)
	}
}

func (r *routes) each(visit func(*Listener)) {
	for l := range r.listeners {
		visit(l)
	}
	for _, next := range r.below {
		next.each(visit)
	}
}
