package discovery

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"tendril/nodeproto"
	"tendril/sensors/mqtt/entity"
)

func (b *builder) state() input  { return b.from("state_topic", "value_template") }
func (b *builder) command() send { return b.to("command_topic", "command_template") }

// sensor is a number by Home Assistant's own test, and otherwise text.
func sensor(b *builder) {
	c := codec{of: nodeproto.Text, unit: strings.TrimSpace(b.text("unit_of_measurement", "")), parse: entity.Text}
	class := b.text("device_class", "")
	if !slices.Contains([]string{"date", "enum", "timestamp"}, class) &&
		(class+c.unit+b.text("state_class", "") != "" || b.has("suggested_display_precision")) {
		c.of, c.parse = nodeproto.Number, entity.Number
	}
	b.add("", c, b.state(), nil)
}

func binarySensor(b *builder) {
	b.add("", b.onOff(), b.state(), nil)
	if len(b.parts) > 0 {
		b.parts[0].OffDelay = b.seconds("off_delay")
	}
}

func toggle(b *builder) { b.add("", b.onOff(), b.state(), b.command()) }

func selector(b *builder) { b.add("", oneOf(b.words("options")...), b.state(), b.command()) }

func number(b *builder) {
	c := ranged(b.text("unit_of_measurement", ""), b.number("min", 0), b.number("max", 100), entity.Plain)
	b.add("", c.resetBy(b.text("payload_reset", "None")), b.state(), b.command())
}

// button is pressed by any level but zero.
func button(b *builder) {
	b.add("", codec{format: func(level float64) (any, any, error) {
		if level == 0 {
			return nil, nil, nil
		}
		return b.text("payload_press", "PRESS"), nil, nil
	}}, input{}, b.command())
}

func lock(b *builder) {
	states := map[string]any{}
	for _, state := range []string{"jammed", "open", "opening", "locking", "unlocking", "unlocked", "locked"} {
		states[b.text("state_"+state, strings.ToUpper(state))] = state
	}
	c := orders(entity.Words(states),
		verb{"lock", b.text("payload_lock", "LOCK"), "locked"},
		verb{"unlock", b.text("payload_unlock", "UNLOCK"), "unlocked"},
		verb{"open", b.text("payload_open", ""), "open"})
	b.add("", c.resetBy(b.text("payload_reset", "None")), b.state(), b.command())
}

func event(b *builder) {
	types := b.words("event_types")
	b.add("", codec{of: nodeproto.Text, parse: func(text string) (any, error) {
		var data map[string]any
		if text != "None" && json.Unmarshal([]byte(text), &data) != nil {
			return nil, fmt.Errorf("the event %.60q is not a JSON object", text)
		} else if len(data) == 0 {
			return nil, entity.ErrNoNews
		}
		name := config(data).text("event_type", "")
		if !slices.Contains(types, name) {
			return nil, fmt.Errorf("the event_type %.60q is not one that it announced", name)
		}
		return entity.Event{Name: name, Data: data}, nil
	}}, b.state(), nil)
}

// update says whether there is newer firmware. It installs none.
func update(b *builder) {
	b.add("", codec{of: nodeproto.Boolean, parse: func(text string) (any, error) {
		var versions config
		if json.Unmarshal([]byte(text), &versions) != nil || !versions.has("installed_version") || !versions.has("latest_version") {
			return nil, fmt.Errorf("%.60q lacks installed_version or latest_version", text)
		}
		return versions.text("installed_version", "") != versions.text("latest_version", ""), nil
	}}, b.state(), nil)
}
