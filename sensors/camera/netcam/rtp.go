//go:build !lean

package netcam

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"
	"github.com/pion/rtp"

	"tendril/sensors/video/feed"
)

// track is a video track, with the means to put its packets together.
type track struct {
	media    *description.Media
	format   format.Format
	assemble func(*rtp.Packet) (frame feed.Frame, whole bool)
}

// receiver returns a function that takes the track's packets in order, and sends
// each frame that lost none. A decoder does not always notice that one is missing.
func (t track) receiver(send func(feed.Frame)) func(*rtp.Packet) {
	type arrival struct {
		began   time.Time
		damaged bool
	}
	var current arrival
	var last *rtp.Header
	return func(packet *rtp.Packet) {
		finished := current
		if last == nil || packet.Timestamp != last.Timestamp {
			current = arrival{began: time.Now()}
		}
		if last != nil && packet.SequenceNumber != last.SequenceNumber+1 {
			finished.damaged, current.damaged = true, true
		}
		last = &packet.Header
		// A marked packet ends its own frame. Any other can only show that the one before is over.
		if packet.Marker {
			finished = current
		}
		if frame, whole := t.assemble(packet); whole && !finished.damaged {
			frame.Asked = finished.began
			send(frame)
		}
	}
}

// findVideo prefers MJPEG, which needs no decoder.
func findVideo(session *description.Session) (track, error) {
	var mjpeg *format.MJPEG
	if media := session.FindFormat(&mjpeg); media != nil {
		decoder, err := mjpeg.CreateDecoder()
		return track{media, mjpeg, func(packet *rtp.Packet) (feed.Frame, bool) {
			data, err := decoder.Decode(packet)
			return feed.Frame{Codec: feed.MJPEG, Data: data}, err == nil
		}}, err
	}
	var avc *format.H264
	if media := session.FindFormat(&avc); media != nil {
		decoder, err := avc.CreateDecoder()
		units := &accessUnits{
			codec: feed.H264, decode: decoder.Decode, isKey: h264.IsRandomAccess, sets: [][]byte{avc.SPS, avc.PPS},
			slot: func(header byte) int { return int(header&0x1f) - int(h264.NALUTypeSPS) },
		}
		return track{media, avc, units.assemble}, err
	}
	var hevc *format.H265
	if media := session.FindFormat(&hevc); media != nil {
		decoder, err := hevc.CreateDecoder()
		units := &accessUnits{
			codec: feed.H265, decode: decoder.Decode, isKey: h265.IsRandomAccess, sets: [][]byte{hevc.VPS, hevc.SPS, hevc.PPS},
			slot: func(header byte) int { return int(header>>1&0x3f) - int(h265.NALUType_VPS_NUT) },
		}
		return track{media, hevc, units.assemble}, err
	}
	var codecs []string
	for _, media := range session.Medias {
		for _, offered := range media.Formats {
			codecs = append(codecs, fmt.Sprintf("%s (%s)", media.Type, offered.RTPMap()))
		}
	}
	return track{}, fmt.Errorf("the stream has no H.264, H.265 or MJPEG video, only %s", strings.Join(codecs, ", "))
}

// accessUnits assembles H.264 or H.265 frames. A keyframe cannot be decoded
// without the parameter sets, which a camera may send beside it, before it, or
// only in the session's description.
type accessUnits struct {
	codec  feed.Codec
	decode func(*rtp.Packet) ([][]byte, error)
	isKey  func([][]byte) bool
	sets   [][]byte              // the latest of each kind
	slot   func(header byte) int // a unit's index in sets; out of range for other units
	buffer []byte
}

func (a *accessUnits) assemble(packet *rtp.Packet) (feed.Frame, bool) {
	units, err := a.decode(packet)
	if err != nil {
		return feed.Frame{}, false
	}
	units = slices.DeleteFunc(units, func(unit []byte) bool { return len(unit) == 0 })
	for _, unit := range units {
		if i := a.slot(unit[0]); i >= 0 && i < len(a.sets) {
			a.sets[i] = bytes.Clone(unit)
		}
	}
	key := a.isKey(units)
	if key {
		units = slices.Concat(a.sets, units)
	}
	a.buffer = a.buffer[:0]
	for _, unit := range units {
		if len(unit) > 0 {
			a.buffer = append(append(a.buffer, 0, 0, 0, 1), unit...)
		}
	}
	return feed.Frame{Codec: a.codec, Data: a.buffer, Delta: !key}, true
}
