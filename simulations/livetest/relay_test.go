package livetest

import (
	"bytes"
	"context"
	"image/jpeg"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/pion/turn/v5"

	"tendril/hub/api"
	"tendril/hub/audit"
	"tendril/hub/live"
	"tendril/nodeproto"
	"tendril/sensors/video"
	"tendril/simulations/livetest/stage"
	"tendril/simulations/rig"
)

// viewer speaks the conversation by hand, with no browser.
type viewer struct {
	*testing.T
	conn *websocket.Conn
}

// dial starts watching. what is the end of the path, and the query.
func dial(t *testing.T, hub *rig.Hub, node, what string, direct ...nodeproto.LiveFormat) viewer {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), hub.URL+"/api/v1/nodes/"+node+"/live/"+what, //nolint:bodyclose // the socket owns it
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + hub.Token()}}})
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(1 + nodeproto.MaxLivePicture)
	v := viewer{t, conn}
	v.send(nodeproto.LiveSignal{Type: "start", Relay: []nodeproto.LiveFormat{nodeproto.LiveH264, nodeproto.LiveJPEG}, Direct: direct}.Frame())
	return v
}

func (v viewer) send(frame nodeproto.LiveFrame) {
	_ = v.conn.Write(v.Context(), websocket.MessageBinary, frame) // if the call has ended, the next read says why
}

func (v viewer) read() (nodeproto.LiveFrame, nodeproto.LiveSignal) {
	v.Helper()
	ctx, cancel := context.WithTimeout(v.Context(), rig.Patience)
	defer cancel()
	_, frame, err := v.conn.Read(ctx)
	rig.Check(v, err)
	signal, err := nodeproto.LiveFrame(frame).Signal()
	rig.Check(v, err)
	if signal.Type == "ping" {
		v.send(nodeproto.LiveSignal{Type: "pong"}.Frame())
	}
	return frame, signal
}

// pictures confirms count pictures, and returns the times that they show.
func (v viewer) pictures(count int) (times []uint32) {
	v.Helper()
	for len(times) < count {
		frame, signal := v.read()
		if signal.Type == "end" {
			v.Fatalf("the call ended with %v", signal.Error)
		} else if signal.Type != "" {
			continue
		}
		img, err := jpeg.Decode(bytes.NewReader(frame[1:]))
		rig.Check(v, err)
		ms, ok := stage.Read(img)
		if !ok {
			v.Fatal("the picture shows no clock")
		}
		times = append(times, ms)
		v.send(nodeproto.LiveSignal{Type: "got"}.Frame())
	}
	return times
}

func (v viewer) until(found func(nodeproto.LiveSignal) bool) nodeproto.LiveSignal {
	v.Helper()
	for {
		if _, signal := v.read(); found(signal) {
			return signal
		}
	}
}

func (v viewer) wantEnd(code nodeproto.Code, words string) {
	v.Helper()
	got := v.until(func(s nodeproto.LiveSignal) bool { return s.Type == "end" }).Error
	if got == nil || got.Code != code || !strings.Contains(got.Message, words) {
		v.Errorf("the call ended with %#v; want %s with %q", got, code, words)
	}
}

// start gives a hub a node called porch, with no ffmpeg.
func start(t *testing.T, hubConfig, edgeConfig string) (*rig.Hub, *stage.MJPEG) {
	t.Parallel()
	hub, camera := rig.StartHub(t, hubConfig), stage.StartMJPEG(t)
	stage.StartEdge(t, hub, "porch", stage.Camera(camera.URL)+edgeConfig, false)
	return hub, camera
}

func TestASlowViewerSkipsPicturesAndDelaysNobody(t *testing.T) {
	hub, camera := start(t, stage.OnLoopback, "")
	slow, quick := dial(t, hub, "porch", "camera.live"), dial(t, hub, "porch", "camera.live")
	slow.pictures(1)
	const window = 16
	seen := quick.pictures(3 * window)
	if !slices.IsSorted(seen) || len(slices.Compact(seen)) != 3*window {
		t.Errorf("the quick viewer saw the times %v", seen)
	}
	if caughtUp := slow.pictures(window + 1)[window]; int32(caughtUp-seen[len(seen)-2]) < 0 {
		t.Errorf("past its window, the slow viewer got a picture from %d; the other is at %d", caughtUp, seen[len(seen)-1])
	}

	rig.Check(t, slow.conn.CloseNow())
	rig.Check(t, quick.conn.CloseNow())
	rig.Await(t, "the capture to stop", func() bool { return camera.Open.Load() == 0 })
	if camera.Opened.Load() != 1 {
		t.Errorf("the camera was opened %d times", camera.Opened.Load())
	}
	var logged []string
	for _, entry := range slices.DeleteFunc(rig.Do(hub, api.ListAudit, api.Latest{Limit: 100}), func(e audit.Entry) bool { return e.Command != "camera.live" }) {
		if logged = append(logged, entry.Action); entry.Error != nil || entry.By != "operator" {
			t.Errorf("the audit log has %+v", entry)
		}
	}
	if want := []string{"live.start", "live.start", "call", "call"}; !slices.Equal(logged, want) {
		t.Errorf("the audit log has %v; want %v", logged, want)
	}
}

func TestTheGuardCoversWatching(t *testing.T) {
	hub, camera := start(t, stage.OnLoopback, "guard: {rules: [{command: camera.snap, tier: high}]}")
	dial(t, hub, "porch", "camera.live").wantEnd(nodeproto.CodeNeedsConfirm, "high tier")
	dial(t, hub, "porch", "device.info").wantEnd(nodeproto.CodeUnknownCommand, "not live video")
	dial(t, hub, "porch", "camera.live?device=attic").wantEnd(nodeproto.CodeUnknownDevice, "attic")
	dial(t, hub, "porch", "camera.live?zoom=2").wantEnd(nodeproto.CodeBadArgs, "zoom")
	dial(t, hub, "shed", "camera.live").wantEnd(nodeproto.CodeUnknownNode, "shed")
	hub.CLI("call", "porch", "camera.clip").Exits(1, "high tier")
	hub.CLI("call", "porch", "camera.clip", "--yes").Exits(1, "ffmpeg is needed")
	_, answer, err := websocket.Dial(t.Context(), hub.URL+"/api/v1/nodes/porch/live/camera.live?confirm=true", nil) //nolint:bodyclose // Dial does
	if err == nil || answer.StatusCode != http.StatusUnauthorized || camera.Opened.Load() != 0 {
		t.Fatalf("with no token: %v; the camera was opened %d times", err, camera.Opened.Load())
	}

	v := dial(t, hub, "porch", "camera.live?confirm=true")
	v.pictures(2)
	rig.Do(hub, api.Halt, api.HaltTarget{})
	v.wantEnd(nodeproto.CodeHalted, "halted")

	v = dial(t, hub, "porch", "camera.live?confirm=true")
	v.pictures(2)
	v.send(nodeproto.LiveFrame("s{"))
	v.wantEnd(nodeproto.CodeBadRequest, "malformed live signal")

	v = dial(t, hub, "porch", "camera.live?confirm=true")
	v.pictures(2)
	rig.Do(hub, api.RevokeNode, api.Named{Node: "porch"})
	v.wantEnd(nodeproto.CodeOffline, "porch")
	rig.Await(t, "the capture to stop", func() bool { return camera.Open.Load() == 0 })
}

func TestViewersAreLimited(t *testing.T) {
	t.Parallel()
	hub, camera := rig.StartHub(t, stage.OnLoopback), stage.StartMJPEG(t)
	devices, config := []string{"a", "b", "c", "d", "e"}, "devices:\n"
	for _, id := range devices {
		config += "  - {id: " + id + ", driver: camera, source: '" + camera.URL + "'}\n"
	}
	stage.StartEdge(t, hub, "porch", config, false)
	for i := range live.MaxPerNode {
		if i == video.MaxViewers {
			dial(t, hub, "porch", "camera.live?device=a").wantEnd(nodeproto.CodeBusy, "8 viewers")
		}
		dial(t, hub, "porch", "camera.live?device="+devices[i/video.MaxViewers]).pictures(1)
	}
	dial(t, hub, "porch", "camera.live?device=e").wantEnd(nodeproto.CodeBusy, "32 live streams")
	hub.CLI("call", "porch", "device.info").OK()
}

func TestABrokenCameraSaysWhy(t *testing.T) {
	t.Parallel()
	hub := rig.StartHub(t, stage.OnLoopback)
	edge := stage.StartEdge(t, hub, "porch", stage.Camera("$WORLD/picture"), false)
	dial(t, hub, "porch", "camera.live").wantEnd(nodeproto.CodeUnavailable, "no such file")
	edge.Set("picture", "no picture at all")
	dial(t, hub, "porch", "camera.live").wantEnd(nodeproto.CodeFailed, "not a picture")
}

func TestTheNodeUsesTheHubsTURNServer(t *testing.T) {
	socket, err := net.ListenPacket("udp4", "127.0.0.1:0")
	rig.Check(t, err)
	server, err := turn.NewServer(turn.ServerConfig{
		Realm: "test",
		AuthHandler: func(asked *turn.RequestAttributes) (string, []byte, bool) {
			return asked.Username, turn.GenerateAuthKey("viewer", "test", "s3cret"), true
		},
		PacketConnConfigs: []turn.PacketConnConfig{{
			PacketConn: socket, RelayAddressGenerator: &turn.RelayAddressGeneratorStatic{RelayAddress: net.IPv4(127, 0, 0, 1), Address: "127.0.0.1"},
		}},
	})
	rig.Check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	url := "turn:" + socket.LocalAddr().String() + "?transport=udp"
	hub, _ := start(t, "live: {networks: [127.0.0.0/8], servers: [{url: '"+url+"', username: viewer, password: s3cret}]}", "")

	v := dial(t, hub, "porch", "camera.live", nodeproto.LiveJPEG)
	if _, first := v.read(); first.Type != "ice" || first.Servers[0].URLs[0] != url {
		t.Errorf("the viewer was first told %+v", first)
	}
	v.until(func(s nodeproto.LiveSignal) bool {
		return s.Candidate != nil && strings.Contains(s.Candidate.Candidate, "typ relay")
	})
}
