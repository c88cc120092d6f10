//go:build lean

package live

import (
	"context"

	"tendril/nodeproto"
)

// direct makes no offer in a lean build, so the viewer stays on the relay.
func (*viewer) direct(context.Context, []nodeproto.LiveFormat, nodeproto.LiveICE) error { return nil }
