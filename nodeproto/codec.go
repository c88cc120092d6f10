package nodeproto

import (
	"bytes"
	"encoding/json"
)

// Marshal is [json.Marshal] without its escaping of <, > and &. It leaves compact
// embedded JSON byte for byte as it is, which matters because a grant signs those bytes.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Encode makes a message's payload.
func Encode(message any) ([]byte, error) {
	payload, err := Marshal(message)
	if len(payload) > MaxPayload {
		return nil, Refuse(CodeTooLarge, "the message is %d bytes; the limit is %d", len(payload), MaxPayload)
	}
	return payload, err
}

// Handle decodes the payload of a message of this kind and passes it on.
func Handle[M any](kind Kind, payload []byte, handle func(M) error) error {
	var message M
	if err := json.Unmarshal(payload, &message); err != nil {
		return Refuse(CodeBadRequest, "malformed %s message: %.200v", kind, err)
	}
	return handle(message)
}
