package cond

import "strings"

func isEvent(name string) bool { return name == "event" || strings.HasPrefix(name, "event.") }

// event compiles "event", which is the event's name, or "event.FIELD".
func (c *Compiler) event(n *node) (term, error) {
	if !c.OnEvent {
		return term{}, errorAt(n.column, `%.80s needs an event; name one with "on"`, n.text)
	}
	path, isField := strings.CutPrefix(n.text, "event.")
	if !isField {
		return term{kind: text, eval: func(env *Env) Value { return textValue(env.Event) }}, nil
	}
	eval := func(env *Env) Value { return ValueOf(lookup(env.Data, path)) }
	c.show(n.text, eval)
	return term{kind: unknown, eval: eval}, nil
}

// lookup follows a dotted path into data, whose keys may hold dots themselves,
// as those of a reflex's own event do.
func lookup(data map[string]any, path string) any {
	if value, ok := data[path]; ok {
		return value
	}
	key, rest, _ := strings.Cut(path, ".")
	if inner, ok := data[key].(map[string]any); ok {
		return lookup(inner, rest)
	}
	return nil
}
