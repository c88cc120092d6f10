// Package discovery reads Home Assistant's MQTT discovery messages. It does no I/O.
package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tendril/internal/mqttlink"
	"tendril/sensors/mqtt/entity"
)

// maxText is the longest name, room or unit that is kept, in characters.
const maxText = 120

// Entity is one of Home Assistant's.
type Entity struct {
	// Key stays the same when it is renamed.
	Key  string
	Kind string
	// Name is for people, and Slug is the start of an id.
	Name, Slug, Room, Class string
	// Parts are its values. The one called "" is its state.
	Parts []Part
	// CommandTopics are all that its parts may publish to.
	CommandTopics []string
}

// Part is one value of an entity, such as a light's brightness.
type Part struct {
	Name string
	entity.Spec
}

func kinds() map[string]func(*builder) {
	return map[string]func(*builder){
		"binary_sensor": binarySensor, "button": button, "climate": climate, "cover": cover, "event": event, "fan": fan, "light": light,
		"lock": lock, "number": number, "select": selector, "sensor": sensor, "switch": toggle, "update": update,
	}
}

// Kinds lists the components that are supported.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds())) }

// ErrKeep is a message that changes nothing about what its topic announced before.
var ErrKeep = errors.New("the device is moving to another topic")

// Parse reads the message on PREFIX/path/config. Those of a device's entities that
// are sound are returned even if others are not.
func Parse(path string, payload []byte) ([]Entity, error) {
	decoded, _ := (&mqttlink.Message{Payload: payload}).JSON()
	object, ok := decoded.(map[string]any)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	c := expand(object)
	kind, _, _ := strings.Cut(path, "/")
	switch {
	case c.flag("migrate_discovery"):
		return nil, ErrKeep
	case c.object("origin").text("name", "") == mqttlink.Origin:
		return nil, nil // adopting it would be a way round that node's guard
	case kind != "device":
		found, err := build(kind, path, c)
		if err != nil {
			return nil, err
		}
		return []Entity{found}, nil
	}
	var all []Entity
	var problems []error
	components, ok := c["components"].(map[string]any)
	if !ok {
		return nil, errors.New("it has no components")
	}
	for _, id := range slices.Sorted(maps.Keys(components)) {
		own := config(components).object(id)
		if len(own) <= 1 {
			continue // this is how one is removed
		}
		own.inherit(c)
		if found, err := build(own.text("platform", ""), path+"/"+id, own); err != nil {
			problems = append(problems, fmt.Errorf("%.80s: %w", id, err))
		} else {
			all = append(all, found)
		}
	}
	return all, errors.Join(problems...)
}

func build(kind, path string, c config) (Entity, error) {
	fill, supported := kinds()[kind]
	if !supported {
		return Entity{}, fmt.Errorf("the component %.40q is not supported", kind)
	}
	b := &builder{config: c}
	if fill(b); len(b.parts) == 0 {
		b.fail(errors.New("it has no topic for its state or its commands"))
	}
	availability, expire := b.availability(), c.seconds("expire_after")
	for i := range b.parts {
		b.parts[i].Availability, b.parts[i].Expire = availability, expire
	}

	device, class := c.object("device"), c.text("device_class", "")
	name := c.text("name", "")
	if _, named := c["name"]; !named {
		name = strings.ReplaceAll(class, "_", " ")
	}
	if owner := device.text("name", ""); !strings.HasPrefix(strings.ToLower(name), strings.ToLower(owner)) {
		name = strings.TrimSpace(owner + " " + name)
	}
	_, suggested, _ := strings.Cut(c.text("default_entity_id", ""), ".")
	_, object, _ := strings.Cut(path, "/")
	found := Entity{
		Key: kind + " " + c.text("unique_id", "/"+path), Kind: kind, Name: short(cmp.Or(name, object)), Class: short(class),
		Slug: cmp.Or(entity.Slug(cmp.Or(suggested, c.text("object_id", ""))), entity.Slug(name), entity.Slug(object), kind),
		Room: short(device.text("suggested_area", "")), Parts: b.parts, CommandTopics: b.commandTopics,
	}
	if b.err != nil {
		return found, fmt.Errorf("%s: %w", found.Name, b.err)
	}
	return found, nil
}

func short(text string) string { return fmt.Sprintf("%.*s", maxText, text) }

func (b *builder) availability() entity.Availability {
	all := entity.Availability{Mode: b.text("availability_mode", "")}
	add := func(c config, topic, template string) {
		words := entity.Words(map[string]any{c.text("payload_available", "online"): true, c.text("payload_not_available", "offline"): false})
		if topic = b.topic(c.text(topic, ""), mqttlink.CheckFilter); topic != "" {
			all.Sources = append(all.Sources, entity.Source{Topic: topic, Read: entity.Reader(c.text(template, ""), words)})
		}
	}
	add(b.config, "availability_topic", "availability_template")
	for _, item := range b.list("availability") {
		if c, ok := item.(map[string]any); ok {
			add(expand(c), "topic", "value_template")
		}
	}
	return all
}
