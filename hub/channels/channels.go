// Package channels is the seam between the hub and the places where people read
// it. Each kind is a subpackage with an [Opener]. An adapter only translates:
// queueing, retries and giving up are package outgoing's.
package channels

import (
	"context"
	"errors"
	"strings"
	"time"

	"tendril/internal/blob"
	"tendril/nodeproto"
)

// Opener makes a channel from its config. It connects to nothing.
type Opener func(Config) (Sender, error)

// Config is what the hub gives an adapter.
type Config struct {
	// Decode fills a struct from the channel's entry in the config file, and
	// rejects unknown keys. Every opener calls it exactly once.
	Decode func(options any) error
	Blobs  *blob.Store
}

// Letter is one outgoing message.
type Letter struct {
	// ID is the same for every attempt, so a platform can drop repeats.
	ID string `json:"id"`
	// Channel is the id of a configured channel, and To a recipient there. An
	// empty To means the channel's own.
	Channel string           `json:"channel"`
	To      string           `json:"to,omitempty"`
	Title   string           `json:"title,omitempty"`
	Text    string           `json:"text"`
	Media   []nodeproto.Blob `json:"media,omitempty"`
	Urgent  bool             `json:"urgent,omitempty"`
	Time    time.Time        `json:"time"`
}

// Sender delivers letters.
type Sender interface {
	// Send returns nil once the platform has taken the letter. An error that
	// wraps [ErrRejected] is final; any other is tried again. Errors hold no secret.
	Send(ctx context.Context, letter Letter) error
}

// Addresser is a [Sender] that not every recipient suits.
type Addresser interface {
	// CheckRecipient reports a [Letter.To] that could never be reached.
	CheckRecipient(to string) error
}

// ErrRejected marks a failure that trying again cannot cure.
var ErrRejected = errors.New("rejected")

// Cut shortens text to limit bytes, and marks the place if it did.
func Cut(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}
