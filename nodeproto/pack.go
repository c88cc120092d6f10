package nodeproto

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
)

const (
	// MaxManifest is the largest JSON encoding of a manifest, once unpacked.
	MaxManifest = 4 << 20
	// manifestRoom leaves space in a packet for the rest of a hello.
	manifestRoom = MaxPayload - 1<<10
)

// Pack returns the manifest in a form that fits a packet: as it is, or else compressed.
func (m *Manifest) Pack() (Manifest, error) {
	plain, err := Marshal(m)
	if err != nil || len(plain) <= manifestRoom {
		return *m, err
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, err = zip.Write(plain)
	if err = errors.Join(err, zip.Close()); err == nil && (len(plain) > MaxManifest || packed.Len() > manifestRoom/4*3) {
		err = Refuse(CodeTooLarge, "%d devices do not fit a packet of %d bytes, even compressed", len(m.Devices), MaxPayload)
	}
	return Manifest{Packed: packed.Bytes()}, err
}

// Unpack reverses [Manifest.Pack], in place.
func (m *Manifest) Unpack() error {
	if m.Packed == nil {
		return nil
	}
	zip, err := gzip.NewReader(bytes.NewReader(m.Packed))
	if *m = (Manifest{}); err == nil {
		err = json.NewDecoder(io.LimitReader(zip, MaxManifest)).Decode(m)
	}
	if m.Packed = nil; err != nil {
		return Refuse(CodeBadRequest, "the packed manifest is malformed, or over %d bytes: %.200v", MaxManifest, err)
	}
	return nil
}
