package companion

import (
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/nodeproto"
)

func TestSpecsAndTiersAreTheHubsOwn(t *testing.T) {
	p := newSite(t).joined()
	p.send(object{
		"type": "offer", "abilities": []string{"microphone", "battery", "motion"},
		"commands": []object{{"name": "system.run"}}, "rules": []object{{"tier": "low"}},
	})
	m := p.until("the offer", func(n fleet.Node) bool { return len(n.Commands) > 0 }).Manifest
	if !slices.Equal(m.CommandNames(), []string{"audio.record", "sensor.read"}) || m.Commands[0].Tier != nodeproto.Medium || len(m.Rules) > 0 ||
		!slices.Equal(m.Commands[1].Devices, []string{"motion", "battery"}) {
		t.Errorf("the manifest is %s", must(nodeproto.Marshal(m)))
	}
}

func TestAHostileMessageEndsTheConnection(t *testing.T) {
	text := func(body string) frame { return frame{websocket.MessageText, []byte(body)} }
	readings := func(values string) frame { return text(`{"type": "readings", "values": {` + values + `}}`) }
	for words, f := range map[string]frame{
		"must be a number":      readings(`"battery.level": "<script>"`),
		"must be a boolean":     readings(`"battery.charging": {}`),
		"has no field":          readings(`"battery.\u001b[2J": 1`),
		"no ability that is on": readings(`"motion.tilt": 1`),
		"cannot unmarshal":      readings(`"battery.level": 1e999`),
		"knows no ability":      text(`{"type": "offer", "abilities": ["shell"]}`),
		"malformed":             text(`{`),
		"needs a call's id":     {websocket.MessageBinary, []byte{1}},
		"over the limit":        binaryFrame(1, make([]byte, maxFrame)),
	} {
		t.Run(words, func(t *testing.T) {
			p := newSite(t).joined("battery")
			p.send(object{"type": "readings", "values": object{"battery.level": 80}})
			p.write(f)
			if node := p.until("the hub to hang up", func(n fleet.Node) bool { return !n.Online }); !strings.Contains(node.Reason, words) {
				t.Errorf("the reason is %q", node.Reason)
			}
			if kept := p.fleet.Recorder.(*history.Store).Latest("phone"); len(kept) != 1 || kept[0].Value != 80.0 {
				t.Errorf("the hub kept %+v, want only the good reading", kept)
			}
		})
	}
}

func TestAFloodOfOffersEndsTheConnection(t *testing.T) {
	p := newSite(t).joined()
	for range 10 * offerBurst {
		p.send(object{"type": "offer"})
	}
	if node := p.until("the hub to hang up", func(n fleet.Node) bool { return !n.Online }); !strings.Contains(node.Reason, "times a second") {
		t.Errorf("the reason is %q", node.Reason)
	}
}

func TestAnswersAreChecked(t *testing.T) {
	p := newSite(t).joined("camera", "battery")
	answer := func(spec *nodeproto.Spec, result object, pieces ...[]byte) (fleet.Answer, error) {
		wait := p.call(spec, nil)
		id := p.await("call").ID
		for _, piece := range pieces {
			p.write(binaryFrame(id, piece))
		}
		result["type"], result["id"] = "result", id
		p.send(result)
		return wait()
	}

	got, err := answer(nodeproto.CameraSnap, object{"mediaType": "image/jpeg"}, []byte("one"), []byte("two"))
	if err != nil || got.Media.Size != 6 || got.Media.Type != "image/jpeg" {
		t.Errorf("got %+v, %v; want a JPEG of both pieces", got.Media, err)
	}
	_, err = answer(nodeproto.CameraSnap, object{"mediaType": "text/html"}, []byte("<script>"))
	p.wantError(err, nodeproto.CodeTransfer, "text/html")
	_, err = answer(nodeproto.CameraSnap, object{"error": nodeproto.Refuse(nodeproto.CodeNeedsConfirm, "say yes")})
	p.wantError(err, nodeproto.CodeFailed, "say yes")
	_, err = answer(nodeproto.SensorRead, object{"data": object{"level": "full"}})
	p.wantError(err, nodeproto.CodeFailed, "must be a number")
	_, err = answer(nodeproto.CameraClip, object{"mediaType": "video/mp4"}, slices.Repeat([][]byte{make([]byte, maxFrame/2)}, 2*maxMedia/maxFrame+1)...)
	p.wantError(err, nodeproto.CodeTooLarge, "over the limit")
}

func TestAHiddenPageIsNotWaitedFor(t *testing.T) {
	p := newSite(t).joined()
	p.send(object{"type": "offer", "abilities": []string{"camera", "notifications"}, "hidden": true})
	p.until("the offer", func(n fleet.Node) bool { return len(n.Commands) > 0 })
	_, err := p.call(nodeproto.CameraSnap, nil)()
	p.wantError(err, nodeproto.CodeUnavailable, "background")

	p.call(nodeproto.SystemNotify, nodeproto.Args{"body": "hi"})
	if order := p.await("call"); order.Ability != "notifications" || order.StartBy <= 0 || order.StartBy > nodeproto.Clock(0).Add(patience) {
		t.Errorf("got %+v, want a notification with a deadline on the page's clock, which began at 0", order)
	}
}

func TestAPhoneRunsOnlySoMuchAtOnce(t *testing.T) {
	p := newSite(t).joined("camera")
	for range maxCalls {
		p.call(nodeproto.CameraClip, nil)
		p.await("call")
	}
	_, err := p.call(nodeproto.CameraSnap, nil)()
	p.wantError(err, nodeproto.CodeBusy, "limit")
}

func TestAHaltIsUnconfirmedWhileAChangeMayBeRunning(t *testing.T) {
	p := newSite(t).joined("canvas")
	wait := p.call(nodeproto.CanvasPresent, nodeproto.Args{"html": "hi"})
	id := p.await("call").ID
	if report := must(p.fleet.Halt("test", "phone")); report.Err() == nil {
		t.Error("the halt was confirmed, though the page said nothing")
	}
	if _, err := wait(); nodeproto.AsError(err).Outcome != nodeproto.Unknown {
		t.Errorf("got %+v, want an unknown outcome", nodeproto.AsError(err))
	}
	if cancelled := p.await("cancel").ID; cancelled != id || !p.await("state").Halted {
		t.Errorf("the page was not told to stop call %d, and that it is halted", id)
	}
}
