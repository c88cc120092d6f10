package discovery

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"tendril/sensors/mqtt/entity"
	"tendril/sensors/mqtt/jinja"
)

func light(b *builder) {
	switch schema := b.text("schema", "basic"); schema {
	case "basic", "default":
		basicLight(b)
	case "json":
		jsonLight(b)
	case "template":
		templateLight(b)
	default:
		b.fail(fmt.Errorf("the schema %.40q is not supported", schema))
	}
}

// brightness is in percent, and any but zero gives some light.
func brightness(scale float64) codec {
	c := percent(0, scale)
	format := c.format
	c.format = func(level float64) (any, any, error) {
		sent, shown, err := format(level)
		if sent == 0 && level > 0 {
			sent = 1
		}
		return sent, shown, err
	}
	return c
}

// warmth is in kelvin, whichever unit the light takes.
func (b *builder) warmth() codec {
	flip := func(n float64) float64 { return math.Floor(1e6 / n) }
	least, most := b.number("min_kelvin", flip(b.number("max_mireds", 500))), b.number("max_kelvin", flip(b.number("min_mireds", 153)))
	if b.flag("color_temp_kelvin") {
		return ranged("K", least, most, func(level float64) any { return int(level) })
	}
	return ranged("K", least, most, func(level float64) any { return int(flip(level)) }).reading(flip)
}

func basicLight(b *builder) {
	power, scale := b.to("command_topic", ""), b.number("brightness_scale", 255)
	if power == nil {
		b.fail(errors.New("it has no command_topic"))
		return
	}
	on, off, order := b.text("payload_on", "ON"), b.text("payload_off", "OFF"), b.text("on_command_type", "last")
	// lit turns the light on along with a setting, in the order that it asks for.
	lit := func(name string) send {
		set := b.to(name+"_command_topic", name+"_command_template")
		if set == nil {
			return nil
		}
		return func(sent any) ([]entity.Publication, error) {
			if sent == 0 {
				return power(off)
			}
			setting, err := set(sent)
			switchOn, _ := power(on) // it has no template to fail
			return map[string][]entity.Publication{
				"first": slices.Concat(switchOn, setting), "last": slices.Concat(setting, switchOn), "brightness": setting,
			}[order], err
		}
	}
	dim, main := lit("brightness"), power
	if !slices.Contains([]string{"first", "last", "brightness"}, order) {
		b.fail(fmt.Errorf("the on_command_type %.40q is not first, last or brightness", order))
	} else if order == "brightness" && dim != nil {
		main = func(sent any) ([]entity.Publication, error) {
			return dim(map[bool]int{true: int(scale)}[sent == on])
		}
	}
	b.add("", b.onOff(), b.from("state_topic", "state_value_template", "value_template"), main)
	b.add("brightness", brightness(scale), b.from("brightness_state_topic", "brightness_value_template"), dim)
	b.add("color_temp", b.warmth(), b.from("color_temp_state_topic", "color_temp_value_template"), lit("color_temp"))
	b.add("effect", oneOf(b.words("effect_list")...), b.from("effect_state_topic", "effect_value_template"), lit("effect"))
}

// settings is what one command of a JSON or template light says: its state, and one key more.
func settings(key string, sent any) (vars jinja.Vars, on bool) {
	if key == "state" || sent == 0 {
		return jinja.Vars{}, sent == "ON"
	}
	return jinja.Vars{key: sent}, true
}

func jsonLight(b *builder) {
	add := func(name, key string, c codec) {
		in := b.from("state_topic")
		if in.template = "{{ value_json.state }}"; name != "" {
			in.template = "{{ value_json." + key + " | default('') }}"
		}
		b.add(name, c, in, b.via("command_topic", func(sent any) (string, error) {
			vars, on := settings(key, sent)
			vars["state"] = map[bool]string{true: "ON", false: "OFF"}[on]
			payload, err := json.Marshal(vars)
			return string(payload), err
		}))
	}
	add("", "state", onOff("ON", "OFF", "ON", "OFF"))
	modes := b.words("supported_color_modes", "onoff")
	if b.flag("brightness") || !slices.Contains(modes, "onoff") {
		add("brightness", "brightness", brightness(b.number("brightness_scale", 255)))
	}
	if b.flag("color_temp") || slices.Contains(modes, "color_temp") {
		add("color_temp", "color_temp", b.warmth())
	}
	if b.flag("effect") {
		add("effect", "effect", oneOf(b.words("effect_list")...))
	}
}

func templateLight(b *builder) {
	if !b.has("command_on_template") || !b.has("command_off_template") {
		b.fail(errors.New("it lacks command_on_template or command_off_template"))
	}
	renderOn, renderOff := entity.Renderer(b.text("command_on_template", "")), entity.Renderer(b.text("command_off_template", ""))
	add := func(name, key string, c codec) {
		var in input
		if b.has(key + "_template") {
			in = b.from("state_topic", key+"_template")
		} else if name != "" {
			return
		}
		b.add(name, c, in, b.via("command_topic", func(sent any) (string, error) {
			vars, on := settings(key, sent)
			if vars["state"] = on; on {
				return renderOn(vars)
			}
			return renderOff(vars)
		}))
	}
	add("", "state", onOff("ON", "OFF", "on", "off"))
	add("brightness", "brightness", brightness(255))
	add("color_temp", "color_temp", b.warmth())
	add("effect", "effect", oneOf(b.words("effect_list")...))
}
