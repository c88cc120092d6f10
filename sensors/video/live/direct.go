//go:build !lean

package live

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/logging"
	"github.com/pion/webrtc/v4"

	"tendril/nodeproto"
	"tendril/sensors/video/feed"
)

// connectWithin is how long a direct path is sought.
const connectWithin = 20 * time.Second

var errNoPath = nodeproto.Fail(nodeproto.CodeUnavailable, "the direct path to the viewer failed")

// carrier takes frames over a peer connection.
type carrier interface {
	// carry sends a frame, and returns once the next may follow.
	carry(ctx context.Context, frame feed.Frame) error
}

// direct offers a WebRTC connection, and sends video over it until that fails.
func (v *viewer) direct(ctx context.Context, formats []nodeproto.LiveFormat, how nodeproto.LiveICE) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tap, frame, err := v.renditions.Open(ctx, formats)
	if err != nil {
		return err
	}
	defer tap.Close()
	peer, err := newPeer(how)
	if err != nil {
		return err
	}
	defer peer.Close()

	connected := make(chan struct{}, 1)
	peer.OnConnectionStateChange(func(state webrtc.PeerConnectionState) {
		switch state {
		case webrtc.PeerConnectionStateConnected:
			signal(connected)
		case webrtc.PeerConnectionStateFailed:
			stop(errNoPath)
		case webrtc.PeerConnectionStateClosed:
			stop(errLeft)
		}
	})
	var way carrier
	if frame.Codec == feed.H264 {
		way, err = newTrack(peer, tap.Resync)
	} else {
		way, err = newChannel(peer)
	}
	if err == nil {
		err = v.offer(peer)
	}
	if err != nil {
		return err
	}
	v.parts.Go(func() { stop(v.negotiate(ctx, peer)) })

	select {
	case <-connected:
		tap.Resync()
	case <-time.After(connectWithin):
		stop(errNoPath)
	case <-ctx.Done():
	}
	for err == nil {
		if frame, err = tap.Next(ctx); err == nil {
			err = way.carry(ctx, frame)
		}
	}
	stop(err)
	return context.Cause(ctx)
}

func (v *viewer) offer(peer *webrtc.PeerConnection) error {
	offer, err := peer.CreateOffer(nil)
	if err != nil {
		return err
	}
	peer.OnICECandidate(func(found *webrtc.ICECandidate) {
		if found != nil {
			candidate := &nodeproto.LiveCandidate{Candidate: found.ToJSON().Candidate, SDPMLineIndex: new(uint16)}
			v.send(nodeproto.LiveSignal{Type: "candidate", Candidate: candidate}.Frame())
		}
	})
	// Setting the description starts the candidates, which must come second.
	v.send(nodeproto.LiveSignal{Type: "offer", SDP: offer.SDP}.Frame())
	return peer.SetLocalDescription(offer)
}

func (v *viewer) negotiate(ctx context.Context, peer *webrtc.PeerConnection) error {
	for range maxSignals {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case s := <-v.signals:
			if s.Candidate != nil {
				_ = peer.AddICECandidate(webrtc.ICECandidateInit{Candidate: s.Candidate.Candidate}) // another may do
			} else if s.Type == "answer" {
				if err := peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: s.SDP}); err != nil {
					return err
				}
			}
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func newPeer(how nodeproto.LiveICE) (*webrtc.PeerConnection, error) {
	settings := webrtc.SettingEngine{LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}}
	// A browser hides its address behind an mDNS name, but there is no need to
	// look that up: its first check shows where it is.
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetPrflxAcceptanceMinWait(100 * time.Millisecond)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4, webrtc.NetworkTypeUDP6})
	if len(how.Networks) > 0 {
		allowed := func(ip net.IP) bool {
			address, _ := netip.AddrFromSlice(ip)
			return how.Allows(address)
		}
		settings.SetIncludeLoopbackCandidate(true)
		settings.SetIPFilter(allowed)
		settings.SetRemoteIPFilter(allowed)
	}
	var media webrtc.MediaEngine
	var extras interceptor.Registry
	err := errors.Join(
		media.RegisterCodec(webrtc.RTPCodecParameters{RTPCodecCapability: h264, PayloadType: 102}, webrtc.RTPCodecTypeVideo),
		media.RegisterHeaderExtension(webrtc.RTPHeaderExtensionCapability{URI: playoutDelay}, webrtc.RTPCodecTypeVideo),
		webrtc.ConfigureNack(&media, &extras), webrtc.ConfigureRTCPReports(&extras))
	if err != nil {
		return nil, err
	}
	var config webrtc.Configuration
	for _, server := range how.Servers {
		config.ICEServers = append(config.ICEServers, webrtc.ICEServer{URLs: server.URLs, Username: server.Username, Credential: server.Credential})
	}
	return webrtc.NewAPI(webrtc.WithSettingEngine(settings), webrtc.WithMediaEngine(&media), webrtc.WithInterceptorRegistry(&extras)).NewPeerConnection(config)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
