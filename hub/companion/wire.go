package companion

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"

	"github.com/coder/websocket"

	"tendril/nodeproto"
)

// A text frame is a JSON object with a type:
//
//	challenge  hub to page  First of all: challenge.
//	hello      page to hub  Once: version, key, signature, platform, clock, what an offer
//	                        holds, and the first time also invite and name.
//	state      hub to page  name and halted: after hello, on a change, and every [beat].
//	clock      page to hub  One for each state. The page needs no timer of its own, which
//	                        a browser would slow down in a hidden tab.
//	offer      page to hub  The abilities that are on, and whether the page is hidden.
//	readings   page to hub  values, by DEVICE.FIELD.
//	call       hub to page  id, ability, command, args, and startBy on the page's clock.
//	cancel     hub to page  id. The call still ends with a result.
//	result     page to hub  id, and either error or data and perhaps mediaType.
//	bye        hub to page  Last of all: error.
//
// A binary frame is a call's id in four big-endian bytes, and then either a piece of
// the call's file, which comes before its result, or one [nodeproto.LiveFrame].

const (
	version = 1
	// The largest frames, before and after a page has proved its key.
	maxHello = 4 << 10
	maxFrame = 512 << 10
	idSize   = 4
)

// fromPage is any message from a page.
type fromPage struct {
	Type    string `json:"type"`
	Version int    `json:"version"`
	// Key is in PKIX form. Signature is r and then s, as WebCrypto makes it.
	Key       []byte           `json:"key"`
	Signature []byte           `json:"signature"`
	Invite    string           `json:"invite"`
	Name      string           `json:"name"`
	Platform  string           `json:"platform"`
	Clock     nodeproto.Clock  `json:"clock"`
	Abilities []string         `json:"abilities"`
	Hidden    bool             `json:"hidden"`
	Values    map[string]any   `json:"values"`
	ID        uint32           `json:"id"`
	Data      json.RawMessage  `json:"data"`
	MediaType string           `json:"mediaType"`
	Error     *nodeproto.Error `json:"error"`
}

// toPage is any message to a page.
type toPage struct {
	Type      string           `json:"type"`
	Challenge string           `json:"challenge,omitempty"`
	Name      string           `json:"name,omitempty"`
	Halted    bool             `json:"halted,omitempty"`
	ID        uint32           `json:"id,omitempty"`
	Ability   string           `json:"ability,omitempty"`
	Command   string           `json:"command,omitempty"`
	Args      json.RawMessage  `json:"args,omitempty"`
	StartBy   nodeproto.Clock  `json:"startBy,omitempty"`
	Error     *nodeproto.Error `json:"error,omitempty"`
}

type frame struct {
	kind websocket.MessageType
	body []byte
}

func (m toPage) frame() frame {
	body, _ := nodeproto.Marshal(m) // the arguments have been checked
	return frame{websocket.MessageText, body}
}

func binaryFrame(id uint32, body []byte) frame {
	return frame{websocket.MessageBinary, append(binary.BigEndian.AppendUint32(nil, id), body...)}
}

func (f frame) message() (m fromPage, err error) {
	if err := json.Unmarshal(f.body, &m); err != nil {
		return m, nodeproto.Refuse(nodeproto.CodeBadRequest, "malformed message: %.200v", err)
	}
	return m, nil
}

// read closes the socket if it fails.
func read(ctx context.Context, ws *websocket.Conn) (f frame, err error) {
	ctx, cancel := context.WithTimeout(ctx, nodeproto.Silence)
	defer cancel()
	f.kind, f.body, err = ws.Read(ctx)
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, websocket.ErrMessageTooBig):
		return f, nodeproto.Refuse(nodeproto.CodeTooLarge, "the phone sent a frame over the limit of %d bytes, or %d before it is admitted", maxFrame, maxHello)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return f, errors.New("the phone fell silent: its page is in the background, its screen is locked or its network is gone")
	case ctx.Err() != nil:
		return f, context.Cause(ctx)
	default:
		return f, errors.New("the phone hung up")
	}
}

// write closes the socket if it fails.
func write(ctx context.Context, ws *websocket.Conn, f frame) error {
	ctx, cancel := context.WithTimeout(ctx, nodeproto.Silence)
	defer cancel()
	return ws.Write(ctx, f.kind, f.body)
}

// sayBye is a courtesy, so it may fail.
func sayBye(ctx context.Context, ws *websocket.Conn, reason error) {
	_ = write(ctx, ws, toPage{Type: "bye", Error: nodeproto.AsError(reason)}.frame())
}
