package nodeproto

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"net/netip"
	"slices"
	"time"
)

// Live video is a conversation between a node and a viewer, over the pipe of a
// camera.live or screen.live call. The hub passes frames both ways, and adds
// only "ice" and "end". Pictures start on the pipe (the relay), which always
// works, and move to WebRTC (the direct path) if that connects.
//
// On the pipe a frame is four bytes of big-endian length, counting what follows,
// then one byte of [LiveKind], then the body. On the viewer's WebSocket it is one
// binary message, without the length. A signal's body is a [LiveSignal] in JSON:
//
//	ice        hub to both     First of all: servers, networks, relayOnly.
//	start      viewer to node  Once: the formats that it shows on the relay and on
//	                           the direct path. The node starts relaying pictures.
//	got        viewer to node  One for each relayed picture. A node that is owed
//	                           several skips pictures, so that none waits in a buffer.
//	offer      node to viewer  Optional, and never if relayOnly: sdp, with either one
//	                           video track or one data channel.
//	answer     viewer to node  sdp.
//	candidate  both ways       candidate, at any time after the sender's own sdp.
//	direct     viewer to node  The direct path has shown a picture: stop relaying.
//	                           If that path later fails, the viewer calls again.
//	ping       node to viewer  Every [LivePing], whichever path is in use.
//	pong       viewer to node  One for each ping. The viewer needs no timer of its
//	                           own, which a browser would slow down in a hidden tab.
//	end        hub to viewer   Last of all: error, if the call failed.
//
// A node reports an error by failing the call, and ends the call without one when
// the pipe closes. Both ends ignore signals and kinds that they do not know, so
// the least that a node can do is to send pings and JPEG frames.
//
// A data channel is ordered and reliable. It carries each JPEG as binary messages
// of 16 KiB at most, followed by one text message that marks the end.

const (
	// LivePing is the time between a node's pings.
	LivePing = 5 * time.Second
	// MaxLivePicture bounds the body of a frame with a picture, in bytes.
	MaxLivePicture = 4 << 20
	// MaxLiveSignal bounds the body of any other frame.
	MaxLiveSignal = 32 << 10
)

// LiveKind says what a frame's body is.
type LiveKind byte

// The kinds. An H.264 picture is one access unit in Annex B form. A keyframe
// carries its parameter sets, and comes first and after any gap.
const (
	LiveKindSignal LiveKind = 's'
	LiveKindJPEG   LiveKind = 'j'
	LiveKindKey    LiveKind = 'k'
	LiveKindDelta  LiveKind = 'd'
)

// LiveFormat is a form of video that a viewer can show.
type LiveFormat string

// The formats. Every viewer shows JPEG on the relay.
const (
	LiveH264 LiveFormat = "h264"
	LiveJPEG LiveFormat = "jpeg"
)

// LiveSignal is any frame that is not a picture.
type LiveSignal struct {
	Type string `json:"type"`
	LiveICE
	// Relay and Direct list what the viewer can show on each path. Direct is
	// empty if it has no WebRTC.
	Relay     []LiveFormat   `json:"relay,omitempty"`
	Direct    []LiveFormat   `json:"direct,omitempty"`
	SDP       string         `json:"sdp,omitempty"`
	Candidate *LiveCandidate `json:"candidate,omitempty"`
	Error     *Error         `json:"error,omitempty"`
}

// LiveICE says how a direct path may be sought.
type LiveICE struct {
	// Servers are the only STUN and TURN servers to contact.
	Servers []ICEServer `json:"servers,omitempty"`
	// Networks, if any, hold all addresses that a direct path may use. The hub
	// drops other candidates, so a browser need not check.
	Networks []netip.Prefix `json:"networks,omitempty"`
	// RelayOnly forbids a direct path.
	RelayOnly bool `json:"relayOnly,omitempty"`
}

// Allows reports whether a direct path may use address.
func (ice LiveICE) Allows(address netip.Addr) bool {
	return len(ice.Networks) == 0 || slices.ContainsFunc(ice.Networks, func(network netip.Prefix) bool { return network.Contains(address.Unmap()) })
}

// ICEServer is a browser's RTCIceServer.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username,omitempty"`
	Credential string   `json:"credential,omitempty"`
}

// LiveCandidate is a browser's RTCIceCandidateInit.
type LiveCandidate struct {
	Candidate     string  `json:"candidate"`
	SDPMid        *string `json:"sdpMid,omitempty"`
	SDPMLineIndex *uint16 `json:"sdpMLineIndex,omitempty"`
}

// LiveFrame is a kind and then a body, as on the viewer's WebSocket.
type LiveFrame []byte

// NewLiveFrame copies body into a frame.
func NewLiveFrame(kind LiveKind, body []byte) LiveFrame {
	return append(LiveFrame{byte(kind)}, body...)
}

// Frame encodes the signal.
func (s LiveSignal) Frame() LiveFrame {
	body, _ := json.Marshal(s) // every field can be encoded
	return NewLiveFrame(LiveKindSignal, body)
}

// Signal decodes the frame. A picture gives a signal with no type.
func (f LiveFrame) Signal() (s LiveSignal, err error) {
	if len(f) == 0 || LiveKind(f[0]) != LiveKindSignal {
		return s, nil
	}
	if len(f)-1 > MaxLiveSignal {
		return s, Fail(CodeTooLarge, "a live signal is %d bytes; the limit is %d", len(f)-1, MaxLiveSignal)
	}
	if err := json.Unmarshal(f[1:], &s); err != nil {
		return s, Fail(CodeBadRequest, "malformed live signal: %v", err)
	}
	return s, nil
}

// WriteLive sends a frame down a pipe, in one call of Write.
func WriteLive(pipe io.Writer, f LiveFrame) error {
	_, err := pipe.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(f))), f...))
	return err
}

// ReadLive reads one frame, whose body may have up to limit bytes.
func ReadLive(pipe io.Reader, limit int) (LiveFrame, error) {
	var size uint32
	if err := binary.Read(pipe, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if int64(size)-1 > int64(limit) {
		return nil, Fail(CodeTooLarge, "a live frame is %d bytes; the limit is %d", size-1, limit)
	}
	f := make(LiveFrame, size)
	_, err := io.ReadFull(pipe, f)
	return f, err
}
