// Package mqtt is the driver for one value on an MQTT broker, whose topics the
// config names.
package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/mqtt/entity"
	"tendril/sensors/mqtt/jinja"
)

type options struct {
	mqttlink.Options
	// Topic has the value, which Template or Path picks from the payload.
	Topic    string              `json:"topic"`
	Template string              `json:"template"`
	Path     string              `json:"path"`
	Type     nodeproto.FieldType `json:"type"`
	Unit     string              `json:"unit"`
	// CommandTopic is sent PayloadOn or PayloadOff for a boolean and otherwise the
	// level, through CommandTemplate if there is one.
	CommandTopic    string `json:"commandTopic"`
	CommandTemplate string `json:"commandTemplate"`
	PayloadOn       string `json:"payloadOn"`
	PayloadOff      string `json:"payloadOff"`
	// StateOn and StateOff are for a device that reports other words than it takes.
	StateOn           string        `json:"stateOn"`
	StateOff          string        `json:"stateOff"`
	AvailabilityTopic string        `json:"availabilityTopic"`
	PayloadOnline     string        `json:"payloadOnline"`
	PayloadOffline    string        `json:"payloadOffline"`
	ExpireAfter       time.Duration `json:"expireAfter"`
}

// Opener returns the driver. Its devices share their connections through pool.
func Opener(pool *mqttlink.Pool) sensors.Opener {
	return func(config sensors.Config) (sensors.Device, error) {
		opts := options{PayloadOnline: "online", PayloadOffline: "offline"}
		if err := config.Decode(&opts); err != nil {
			return nil, err
		}
		spec, err := opts.spec()
		if err != nil {
			return nil, err
		}
		link, release, err := pool.Get(opts.Options, config.Dir, config.Log)
		if err != nil {
			return nil, err
		}
		d := &device{entity.New(spec, link, config.Log), link, release}
		if spec.Command == nil {
			return struct {
				sensors.Device
				sensors.Watcher
			}{d, d}, nil
		}
		return d, nil
	}
}

func (o options) check() error {
	switch {
	case o.Topic == "" && o.CommandTopic == "":
		return errors.New("give a topic to read, a commandTopic to set, or both")
	case o.Template != "" && o.Path != "":
		return errors.New("give a template or a path, not both")
	case o.Type == nodeproto.Text && o.CommandTopic != "":
		return errors.New("a commandTopic needs the type number or boolean")
	}
	var problems []error
	check := func(key, value string, check func(string) error) {
		if value == "" {
			return
		} else if err := check(value); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
	}
	compiles := func(template string) error { _, err := jinja.Compile(template); return err }
	check("topic", o.Topic, mqttlink.CheckFilter)
	check("availabilityTopic", o.AvailabilityTopic, mqttlink.CheckFilter)
	check("commandTopic", o.CommandTopic, mqttlink.CheckTopic)
	check("template", o.Template, compiles)
	check("commandTemplate", o.CommandTemplate, compiles)
	return errors.Join(problems...)
}

func (o options) spec() (entity.Spec, error) {
	if o.Type == "" && o.PayloadOn+o.PayloadOff+o.StateOn+o.StateOff != "" {
		o.Type = nodeproto.Boolean
	}
	spec := entity.Spec{Type: cmp.Or(o.Type, nodeproto.Number), Unit: o.Unit, Expire: o.ExpireAfter}
	parse, known := map[nodeproto.FieldType]entity.Parse{nodeproto.Number: entity.Number, nodeproto.Text: entity.Text, nodeproto.Boolean: o.boolean}[spec.Type]
	if !known {
		return spec, fmt.Errorf("the type %q is not number, boolean or text", o.Type)
	}
	spec.State = entity.Source{Topic: o.Topic, Read: entity.Reader(cmp.Or(o.Template, templateOf(o.Path)), parse)}
	if o.AvailabilityTopic != "" {
		words := entity.Words(map[string]any{o.PayloadOnline: true, o.PayloadOffline: false})
		spec.Availability.Sources = []entity.Source{{Topic: o.AvailabilityTopic, Read: entity.Reader("", words)}}
	}
	if o.CommandTopic != "" {
		render := entity.Renderer(o.CommandTemplate)
		spec.Command = func(level nodeproto.Level) ([]entity.Publication, any, error) {
			sent, shown := entity.Plain(float64(level)), any(float64(level))
			if o.Type == nodeproto.Boolean {
				sent, shown = map[bool]string{true: cmp.Or(o.PayloadOn, "ON"), false: cmp.Or(o.PayloadOff, "OFF")}[level != 0], level != 0
			}
			payload, err := render(jinja.Vars{"value": sent})
			return []entity.Publication{{Topic: o.CommandTopic, Payload: payload}}, shown, err
		}
	}
	return spec, o.check()
}

// boolean knows the config's own words first, and then the usual ones.
func (o options) boolean(text string) (any, error) {
	if on := cmp.Or(o.StateOn, o.PayloadOn); text == on || text == cmp.Or(o.StateOff, o.PayloadOff) {
		return text == on, nil
	}
	level, err := nodeproto.ParseLevel(text)
	return level != 0, err
}

// templateOf returns the template for a path such as "sensors.0.temperature".
func templateOf(path string) string {
	if path == "" {
		return ""
	}
	var keys strings.Builder
	for key := range strings.SplitSeq(path, ".") {
		if _, err := strconv.Atoi(key); err != nil {
			key = strconv.Quote(key)
		}
		keys.WriteString("[" + key + "]")
	}
	return "{{ value_json" + keys.String() + " }}"
}

type device struct {
	*entity.Entity
	link    *mqttlink.Link
	release func()
}

// Watch implements [sensors.Watcher].
func (d *device) Watch(ctx context.Context, sink sensors.Sink) error {
	listeners := d.Start(sink, nil)
	defer d.Stop()
	d.link.Listen(listeners...)
	defer d.link.Forget(listeners...)
	defer d.link.Follow(d.Linked)()
	<-ctx.Done()
	return nil
}

// Close comes after the node has made its outputs safe, which needs the link.
func (d *device) Close() error {
	d.release()
	return nil
}
