//go:build !lean

package live

import (
	"context"
	"slices"

	"github.com/pion/webrtc/v4"

	"tendril/sensors/video/feed"
)

// pieceSize is the largest message that every browser takes.
const pieceSize = 16 << 10

// channel carries JPEG over a data channel.
type channel struct {
	*webrtc.DataChannel
	changed chan struct{}
}

func newChannel(peer *webrtc.PeerConnection) (*channel, error) {
	data, err := peer.CreateDataChannel("jpeg", nil)
	if err != nil {
		return nil, err
	}
	c := &channel{data, make(chan struct{}, 1)}
	c.OnOpen(func() { signal(c.changed) })
	c.SetBufferedAmountLowThreshold(maxBytesInFlight / 4)
	c.OnBufferedAmountLow(func() { signal(c.changed) })
	return c, nil
}

func (c *channel) carry(ctx context.Context, frame feed.Frame) error {
	if err := c.await(ctx); err != nil {
		return err
	}
	for piece := range slices.Chunk(frame.Data, pieceSize) {
		if err := c.Send(piece); err != nil {
			return errLeft
		}
	}
	if err := c.SendText("end"); err != nil {
		return errLeft
	}
	return c.await(ctx)
}

// await returns once the channel has opened and has little left to send.
func (c *channel) await(ctx context.Context) error {
	for c.ReadyState() == webrtc.DataChannelStateConnecting || c.BufferedAmount() > c.BufferedAmountLowThreshold() {
		select {
		case <-c.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
