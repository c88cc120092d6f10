//go:build !lean

package live

import (
	"context"
	"time"

	"github.com/pion/rtcp"
	"github.com/pion/rtp"
	"github.com/pion/rtp/codecs"
	"github.com/pion/webrtc/v4"

	"tendril/sensors/video/feed"
)

const (
	// packetSize fits inside a VPN or a TURN allocation.
	packetSize = 1150
	// playoutDelay names the header by which a sender tells a browser how long to
	// buffer. Three zero bytes there say: show each frame as it comes.
	playoutDelay = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay"
)

// h264 is the one profile that every browser accepts. Their decoders take a
// camera's higher profiles under that name too.
var h264 = webrtc.RTPCodecCapability{
	MimeType: webrtc.MimeTypeH264, ClockRate: 90_000,
	SDPFmtpLine: "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
}

// track carries H.264 as RTP.
type track struct {
	local     *webrtc.TrackLocalStaticRTP
	sender    *webrtc.RTPSender
	payloader codecs.H264Payloader
	sequence  rtp.Sequencer
	began     time.Time
}

// newTrack calls lost whenever the viewer can go on only from a keyframe.
func newTrack(peer *webrtc.PeerConnection, lost func()) (*track, error) {
	local, err := webrtc.NewTrackLocalStaticRTP(h264, "video", "tendril")
	if err != nil {
		return nil, err
	}
	transceiver, err := peer.AddTransceiverFromTrack(local, webrtc.RTPTransceiverInit{Direction: webrtc.RTPTransceiverDirectionSendonly})
	if err != nil {
		return nil, err
	}
	t := &track{local: local, sender: transceiver.Sender(), sequence: rtp.NewRandomSequencer(), began: time.Now()}
	go t.listen(lost)
	return t, nil
}

// listen runs until the connection closes. Reading is also what has lost packets resent.
func (t *track) listen(lost func()) {
	for {
		reports, _, err := t.sender.ReadRTCP()
		if err != nil {
			return
		}
		for _, report := range reports {
			if _, ok := report.(*rtcp.PictureLossIndication); ok {
				lost()
			}
		}
	}
}

func (t *track) carry(_ context.Context, frame feed.Frame) error {
	header := rtp.Header{Version: 2, Timestamp: uint32(frame.At.Sub(t.began).Microseconds() * int64(h264.ClockRate) / 1e6)}
	for _, agreed := range t.sender.GetParameters().HeaderExtensions {
		if agreed.URI == playoutDelay {
			if err := header.SetExtension(uint8(agreed.ID), make([]byte, 3)); err != nil {
				return err
			}
		}
	}
	payloads := t.payloader.Payload(packetSize, frame.Data)
	for i, payload := range payloads {
		header.SequenceNumber, header.Marker = t.sequence.NextSequenceNumber(), i == len(payloads)-1
		if err := t.local.WriteRTP(&rtp.Packet{Header: header, Payload: payload}); err != nil {
			return err
		}
	}
	return nil
}
