package discovery

import (
	"encoding/json"
	"sync/atomic"

	"tendril/sensors/mqtt/entity"
	"tendril/sensors/mqtt/jinja"
)

func cover(b *builder) {
	position := percent(b.number("position_closed", 0), b.number("position_open", 100))
	at, parsePosition := b.from("position_topic", "position_template"), keyed("position", position.parse)

	// A cover that says only that it stopped is closed if its position says so,
	// or, if it has none, if it was closing.
	var shut atomic.Bool
	resting := func() any { return map[bool]string{true: "closed", false: "open"}[shut.Load()] }
	position.parse = func(text string) (any, error) {
		value, err := parsePosition(text)
		if err == nil {
			shut.Store(value == 0.0)
		}
		return value, err
	}
	states := map[string]any{}
	for _, state := range []string{"closed", "open", "closing", "opening", "stopped"} {
		states[b.text("state_"+state, state)] = state
	}
	in, parse := b.state(), func(text string) (any, error) {
		state, err := entity.Words(states)(text)
		if state == "stopped" {
			return resting(), nil
		} else if err == nil && at.topic == "" {
			shut.Store(state == "closed" || state == "closing")
		}
		return state, err
	}
	if in.topic == "" {
		in, parse = at, func(text string) (any, error) {
			_, err := position.parse(text)
			return resting(), err
		}
	}
	// A payload that is set to null takes its order away.
	payload := func(key, fallback string) string {
		if value, set := b.config[key]; set && value == nil {
			return ""
		}
		return b.text(key, fallback)
	}
	b.add("", orders(parse, verb{"open", payload("payload_open", "OPEN"), "open"}, verb{"close", payload("payload_close", "CLOSE"), "closed"},
		verb{"stop", payload("payload_stop", "STOP"), nil}), in, b.to("command_topic", ""))

	b.share("position", position, at, "set_position_topic", "set_position_template", "position")
	b.share("tilt", percent(b.number("tilt_min", 0), b.number("tilt_max", 100)), b.from("tilt_status_topic", "tilt_status_template"),
		"tilt_command_topic", "tilt_command_template", "tilt_position")
}

// keyed is parse, of a text or of that key of a JSON object.
func keyed(key string, parse entity.Parse) entity.Parse {
	return func(text string) (any, error) {
		var object config
		if json.Unmarshal([]byte(text), &object) == nil && object.has(key) {
			text = object.text(key, "")
		}
		return parse(text)
	}
}

// share adds a part of a cover, whose template sees the percentage as variable
// and the device's own number as "value".
func (b *builder) share(name string, c codec, in input, topicKey, templateKey, variable string) {
	render, format := entity.Renderer(b.text(templateKey, "")), c.format
	c.format = func(level float64) (any, any, error) {
		sent, shown, err := format(level)
		vars := jinja.Vars{"value": sent, variable: entity.Plain(level), "position_open": 100, "position_closed": 0, "tilt_min": 0, "tilt_max": 100}
		for _, key := range []string{"position_open", "position_closed", "tilt_min", "tilt_max"} {
			if b.has(key) {
				vars[key] = entity.Plain(b.number(key, 0))
			}
		}
		return vars, shown, err
	}
	b.add(name, c, in, b.via(topicKey, func(vars any) (string, error) { return render(vars.(jinja.Vars)) }))
}
