package cond

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"

	"tendril/nodeproto"
)

type kind uint8

const (
	// unknown is a value that is missing, and the type of a term whose type
	// shows only when it is evaluated.
	unknown kind = iota
	number
	boolean
	text
	duration // in seconds
)

func (k kind) String() string {
	return [...]string{"a value of any type", "a number", "true or false", "text", "a length of time"}[k]
}

func kindOf(t nodeproto.FieldType) kind {
	switch t {
	case nodeproto.Number:
		return number
	case nodeproto.Boolean:
		return boolean
	case nodeproto.Text:
		return text
	default:
		return unknown
	}
}

// Value is a number, a boolean or text. The zero Value is unknown.
type Value struct {
	num  float64
	text string
	kind kind
	// drift is how many seconds a duration gains each second: 1 for an age.
	drift int16
	// unsure marks a duration that may have drifted further than num says, as
	// the age of a reading that has not been seen has.
	unsure bool
}

// ValueOf takes a number, a boolean or a string. Anything else is unknown, as
// are NaN and the infinities.
func ValueOf(v any) Value {
	switch v := v.(type) {
	case float64:
		return numeric(v)
	case bool:
		return truthValue(v)
	case string:
		return textValue(v)
	case json.Number:
		return textValue(string(v)).as(number)
	}
	if other := reflect.ValueOf(v); other.CanInt() || other.CanUint() || other.CanFloat() {
		return numeric(other.Convert(reflect.TypeFor[float64]()).Float())
	}
	return Value{}
}

func numeric(n float64) Value {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return Value{}
	}
	return Value{kind: number, num: n}
}

func textValue(s string) Value { return Value{kind: text, text: s} }

func truthValue(b bool) Value {
	if b {
		return Value{kind: boolean, num: 1}
	}
	return Value{kind: boolean}
}

// Known reports whether there is a value.
func (v Value) Known() bool { return v.kind != unknown }

// Number returns the value as a number, with true as 1, if it can be one.
func (v Value) Number() (float64, bool) {
	v = v.as(number)
	return v.num, v.Known()
}

// As converts v to a field's type if it can mean only one thing, and is unknown
// otherwise.
func (v Value) As(t nodeproto.FieldType) Value { return v.as(kindOf(t)) }

// as converts v. Command lines and MQTT devices send numbers as text and
// booleans as numbers.
func (v Value) as(want kind) Value {
	switch {
	case v.kind == want || v.kind == unknown || want == unknown:
		return v
	case want == text:
		return textValue(fmt.Sprint(v.plain()))
	case v.kind == text:
		level, err := nodeproto.ParseLevel(v.text)
		if err != nil {
			return Value{}
		}
		return numeric(float64(level)).as(want)
	case want == boolean && v.num != 0 && v.num != 1:
		return Value{}
	default:
		return Value{kind: want, num: v.num}
	}
}

func (v Value) truth() Truth {
	switch {
	case v.kind == unknown:
		return Unknown
	case v.num == 0:
		return False
	default:
		return True
	}
}

func (v Value) plain() any {
	switch v.kind {
	case unknown:
		return nil
	case boolean:
		return v.num != 0
	case text:
		return v.text
	default:
		return v.num
	}
}
