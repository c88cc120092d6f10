package mqttlink

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// Message is one that has arrived. It is not safe for concurrent use.
type Message struct {
	Topic   string
	Payload []byte
	// Replayed is true if it is no news: the broker had retained it, or sent it before.
	Replayed bool

	decoded bool
	value   any
	err     error
}

// JSON decodes the payload, once however many listeners ask. Whole numbers are
// ints, since a template prints 1 and 1.0 differently. The result is shared.
func (m *Message) JSON() (any, error) {
	if !m.decoded {
		decoder := json.NewDecoder(bytes.NewReader(m.Payload))
		decoder.UseNumber()
		if decoder.Decode(&m.value) != nil || len(bytes.TrimSpace(m.Payload[decoder.InputOffset():])) > 0 {
			m.value, m.err = nil, errors.New("the payload is not JSON")
		}
		m.value, m.decoded = typeNumbers(m.value), true
	}
	return m.value, m.err
}

func typeNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if n, err := strconv.Atoi(string(v)); err == nil {
			return n
		}
		n, _ := v.Float64() // infinite if it is out of range
		return n
	case []any:
		for i := range v {
			v[i] = typeNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = typeNumbers(v[key])
		}
	}
	return value
}
