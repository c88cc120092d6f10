package nodeproto

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// StreamProtocol is the ALPN name that turns a connection to the device port
// into a byte stream. Any other connection there speaks MQTT.
const StreamProtocol = "tendril-stream"

// StreamKind says what a stream is for.
type StreamKind string

const (
	// StreamJoin enrols a key. It is the only stream open to a stranger.
	StreamJoin StreamKind = "join"
	// StreamPut carries a blob from the node, from the offset in the hub's
	// first answer. A second answer says whether it arrived whole.
	StreamPut StreamKind = "put"
	// StreamGet carries a blob to the node, from the offset in the request.
	StreamGet StreamKind = "get"
)

// StreamRequest is the first frame of a stream, sent by the node.
type StreamRequest struct {
	Version int        `json:"version"`
	Kind    StreamKind `json:"kind"`
	// Nonce and Call name the running command that the stream belongs to.
	Nonce  string `json:"nonce,omitempty"`
	Call   uint64 `json:"call,omitempty"`
	Blob   Blob   `json:"blob,omitzero"`
	Offset int64  `json:"offset,omitempty"`
	// Name and Secret are for joining.
	Name   string `json:"name,omitempty"`
	Secret []byte `json:"secret,omitempty"`
}

// StreamAnswer is the hub's reply to a [StreamRequest].
type StreamAnswer struct {
	Error  *Error `json:"error,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// GrantKey is the hub's public key for grants, in PKIX form.
	GrantKey []byte `json:"grantKey,omitempty"`
	// Pending is true if a person must still approve the node that joined.
	Pending bool `json:"pending,omitempty"`
}

// Blob names a file by its content.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// Type is a media type, such as "image/jpeg".
	Type string `json:"type,omitempty"`
}

// Validate checks that b is well formed, which makes its hash safe as a file name.
func (b Blob) Validate() error {
	if sum, err := hex.DecodeString(b.SHA256); err != nil || len(sum) != 32 || strings.ToLower(b.SHA256) != b.SHA256 {
		return Refuse(CodeBadRequest, "%.80q is not a SHA-256 sum in lower-case hex", b.SHA256)
	}
	if b.Size < 0 || b.Size > MaxBlob {
		return Refuse(CodeTooLarge, "the file is %d bytes; the limit is %d", b.Size, MaxBlob)
	}
	return nil
}

const maxFrame = 4 << 10

// WriteFrame sends v as JSON behind a two-byte length.
func WriteFrame(w io.Writer, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	if len(body) > maxFrame {
		return Refuse(CodeTooLarge, "the frame is %d bytes; the limit is %d", len(body), maxFrame)
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(body))), body...))
	return err
}

// ReadFrame reads exactly one frame into v, leaving the bytes after it unread.
func ReadFrame(r io.Reader, v any) error {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return fmt.Errorf("read frame: %w", err)
	}
	if size > maxFrame {
		return Refuse(CodeTooLarge, "the frame is %d bytes; the limit is %d", size, maxFrame)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return fmt.Errorf("read frame: %w", err)
	}
	if err := json.Unmarshal(body, v); err != nil {
		return Refuse(CodeBadRequest, "malformed frame: %v", err)
	}
	return nil
}
