package discovery

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors/mqtt/entity"
	"tendril/sensors/mqtt/jinja"
)

// builder collects the parts of one entity, and the first mistake in its config.
type builder struct {
	config
	parts         []Part
	commandTopics []string
	err           error
}

// codec is how one kind of value is written on the wire.
type codec struct {
	of      nodeproto.FieldType
	unit    string
	choices []string
	parse   entity.Parse
	// format returns what to send for a level, and the value that should follow.
	format func(level float64) (sent, shown any, err error)
}

// send makes the messages that carry what a codec has formatted.
type send func(sent any) ([]entity.Publication, error)

// input is a topic and the template that reads it.
type input struct{ topic, template string }

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// topic fills in the base topic, which "~" stands for at either end.
func (b *builder) topic(topic string, check func(string) error) string {
	if topic == "" {
		return ""
	} else if rest, ok := strings.CutPrefix(topic, "~"); ok {
		topic = b.text("~", "~") + rest
	} else if rest, ok := strings.CutSuffix(topic, "~"); ok {
		topic = rest + b.text("~", "~")
	}
	b.fail(check(topic))
	return topic
}

// from takes the first of the templates that the config has.
func (b *builder) from(topicKey string, templateKeys ...string) input {
	in := input{topic: b.topic(b.text(topicKey, ""), mqttlink.CheckFilter)}
	for _, key := range templateKeys {
		in.template = cmp.Or(in.template, b.text(key, ""))
	}
	return in
}

// to is nil if the config lacks the topic. The template sees what is sent as "value".
func (b *builder) to(topicKey, templateKey string) send {
	render := entity.Renderer(b.text(templateKey, ""))
	return b.via(topicKey, func(sent any) (string, error) {
		if n, fractional := sent.(float64); fractional && !b.has(templateKey) {
			return python(n), nil
		}
		return render(jinja.Vars{"value": sent})
	})
}

func (b *builder) via(topicKey string, payload func(sent any) (string, error)) send {
	topic := b.topic(b.text(topicKey, ""), mqttlink.CheckTopic)
	if topic == "" {
		return nil
	}
	b.commandTopics = append(b.commandTopics, topic)
	return func(sent any) ([]entity.Publication, error) {
		text, err := payload(sent)
		return []entity.Publication{{Topic: topic, Payload: text}}, err
	}
}

// add adds a part, unless it can be neither read nor set.
func (b *builder) add(name string, c codec, in input, out send) {
	part := Part{name, entity.Spec{Type: c.of, Unit: short(c.unit), State: entity.Source{Topic: in.topic, Read: entity.Reader(in.template, c.parse)}}}
	if out != nil && c.format != nil {
		part.Choices = c.choices
		part.Command = func(level nodeproto.Level) ([]entity.Publication, any, error) {
			sent, shown, err := c.format(float64(level))
			if err != nil || sent == nil {
				return nil, nil, err
			}
			messages, err := out(sent)
			return messages, shown, err
		}
	} else if in.topic == "" {
		return
	}
	b.parts = append(b.parts, part)
}

// onOff is a switch that is sent one pair of words and reports another.
func onOff(sendOn, sendOff, stateOn, stateOff string) codec {
	return codec{of: nodeproto.Boolean, parse: entity.Words(map[string]any{stateOff: false, stateOn: true}), format: func(level float64) (any, any, error) {
		return map[bool]string{true: sendOn, false: sendOff}[level != 0], level != 0, nil
	}}
}

func (b *builder) onOff() codec {
	on, off := b.text("payload_on", "ON"), b.text("payload_off", "OFF")
	return onOff(on, off, b.text("state_on", on), b.text("state_off", off))
}

// ranged is a number that is sent as wire makes it, if it lies from least to most.
func ranged(unit string, least, most float64, wire func(float64) any) codec {
	return codec{of: nodeproto.Number, unit: unit, parse: entity.Number, format: func(level float64) (any, any, error) {
		if level < least || level > most {
			return nil, nil, fmt.Errorf("%v is outside the device's range of %v to %v", level, least, most)
		}
		return wire(level), level, nil
	}}
}

// reading returns c, with convert applied to the numbers that it reads.
func (c codec) reading(convert func(float64) float64) codec {
	c.parse = func(text string) (any, error) {
		n, err := entity.Number(text)
		if err != nil {
			return nil, err
		}
		return convert(n.(float64)), nil
	}
	return c
}

// resetBy returns c, for which the text reset says that the value is not known.
func (c codec) resetBy(reset string) codec {
	parse := c.parse
	c.parse = func(text string) (any, error) {
		if text == reset {
			return nil, nil
		}
		return parse(text)
	}
	return c
}

// percent is a share of a scale on the wire, which may run backwards.
func percent(empty, full float64) codec {
	return ranged("%", 0, 100, func(level float64) any { return entity.Plain(math.Round(empty + (full-empty)*level/100)) }).
		reading(func(n float64) float64 { return min(max(math.Round(100*(n-empty)/(full-empty)), 0), 100) })
}

// oneOf is text that can be set to any of choices.
func oneOf(choices ...string) codec {
	var verbs []verb
	for _, choice := range choices {
		verbs = append(verbs, verb{choice, choice, choice})
	}
	return orders(entity.Text, verbs...)
}

// verb is a choice, what is sent for it, and the state that should follow.
type verb struct {
	choice string
	sent   string
	shown  any
}

// orders leaves out the verbs with nothing to send.
func orders(parse entity.Parse, all ...verb) codec {
	c := codec{of: nodeproto.Text, parse: parse}
	var verbs []verb
	for _, v := range all {
		if v.sent != "" {
			verbs, c.choices = append(verbs, v), append(c.choices, v.choice)
		}
	}
	if len(verbs) > 0 {
		c.format = func(level float64) (any, any, error) {
			if i := int(level); i >= 0 && i < len(verbs) {
				return verbs[i].sent, verbs[i].shown, nil
			}
			return nil, nil, fmt.Errorf("it has no choice number %v", level)
		}
	}
	return c
}
