package discovery

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"tendril/nodeproto"
)

// maxList is how many items of a list are read.
const maxList = 256

// config is one JSON object of a discovery message, with its keys written out.
// Devices send numbers as text and text as numbers, so its getters take either.
type config map[string]any

func expand(object map[string]any) config {
	c := make(config, len(object))
	for key, value := range object {
		c[cmp.Or(abbreviations()[key], key)] = value
	}
	return c
}

// inherit takes what a device's message gives all of its components.
func (c config) inherit(device config) {
	shared := []string{"~", "device", "availability_mode", "availability_template", "payload_available", "payload_not_available", "command_topic", "state_topic"}
	if !c.has("availability") && !c.has("availability_topic") {
		shared = append(shared, "availability", "availability_topic")
	}
	for _, key := range shared {
		if !c.has(key) {
			c[key] = device[key]
		}
	}
}

func (c config) has(key string) bool { return c[key] != nil }

func (c config) object(key string) config {
	object, _ := c[key].(map[string]any)
	return expand(object)
}

func (c config) text(key, fallback string) string {
	if !c.has(key) {
		return fallback
	}
	return python(c[key])
}

// python is a value as Home Assistant turns it into text, and a template prints it.
func python(value any) string {
	switch v := value.(type) {
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	case float64:
		if text := strconv.FormatFloat(v, 'f', -1, 64); text != strconv.FormatFloat(v, 'f', 0, 64) {
			return text
		}
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return fmt.Sprint(value)
}

func (c config) number(key string, fallback float64) float64 {
	if level, err := nodeproto.ParseLevel(c.text(key, "")); err == nil {
		return float64(level)
	}
	return fallback
}

func (c config) seconds(key string) time.Duration {
	return time.Duration(min(max(c.number(key, 0), 0), 1e9) * float64(time.Second))
}

func (c config) flag(key string) bool { return c.number(key, 0) != 0 }

// list takes a lone value as a list of one.
func (c config) list(key string) []any {
	if list, ok := c[key].([]any); ok || !c.has(key) {
		return list[:min(len(list), maxList)]
	}
	return []any{c[key]}
}

func (c config) words(key string, fallback ...string) []string {
	var words []string
	for _, item := range c.list(key) {
		words = append(words, python(item))
	}
	if words == nil {
		return fallback
	}
	return words
}
