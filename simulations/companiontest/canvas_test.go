//go:build real

package companiontest

import (
	"fmt"
	"image/color"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"tendril/hub/companion"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

const card = `<!doctype html><style>body { margin: 0; background: #ffeecc; font: 20px sans-serif } h1, p { margin: 24px }</style>
<canvas width="100" height="50" style="display: block"></canvas><div id="bar" style="height: 50px"></div>
<h1 @click="x">Tea is ready</h1><!-- a -- b --><p>Kitchen,&nbsp;since 16:00<br><input id="note"></p>
<script>const pen = document.querySelector("canvas").getContext("2d"); pen.fillStyle = "#0000ff"; pen.fillRect(0, 0, 100, 50)</script>`

func (p *phone) eval(script string) any {
	p.t.Helper()
	return data[struct{ Result any }](p, "canvas.eval", "javaScript="+script).Result
}

func TestRealCanvas(t *testing.T) {
	hub := rig.StartHub(t, "")
	p := paired(t, hub, "Canvas")
	p.Tolerate("Content Security Policy", "sandboxed", "Connection-Allowlist", "ERR_NETWORK_ACCESS")
	p.call("canvas.snapshot").Exits(1, "unavailable", "no canvas is shown")
	p.call("canvas.present", "html="+card).OK()
	p.AwaitText("#canvas", "Page from the hub")
	if got := p.eval(`bar.style.background = "#008000"; Promise.resolve(document.querySelector("h1").innerText)`); got != "Tea is ready" {
		t.Errorf("canvas.eval = %v", got)
	}
	picture, format := decodePicture(t, p.file("canvas.snapshot"))
	for y, want := range map[int]color.RGBA{25: {0, 0, 0xff, 0xff}, 75: {0, 0x80, 0, 0xff}, picture.Bounds().Dy() - 1: {0xff, 0xee, 0xcc, 0xff}} {
		if got := color.RGBAModel.Convert(picture.At(10, y)); got != want || format != "png" {
			t.Errorf("the %s has %v in row %d, want %v", format, got, y, want)
		}
	}
	p.shoot("canvas")
	p.call("canvas.eval", "javaScript=missing()").Exits(1, "ReferenceError")
	p.call("canvas.eval", `javaScript="x".repeat(1e6)`).Exits(1, "too_large")
	p.call("canvas.hide").OK()
	p.AwaitGone("#canvas")

	t.Log("the holder can close it, even while a script is waited for")
	p.call("canvas.present", "html=hello").OK()
	wait := rig.Begin(t, hub.Command("call", name, "canvas.eval", "javaScript=new Promise(() => {})"))
	p.Await(`document.querySelector("[data-ability=canvas].in-use")`)
	p.Click(browser.Button("Close"))
	wait().Exits(1, "the holder closed the canvas")

	t.Log("it reaches nothing, even in a browser that is signed in to the dashboard")
	p.SignIn(hub)
	p.Open(hub.URL + companion.Path)
	p.awaitPhase("online")
	var reached atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer outside.Close()
	stun, err := net.ListenPacket("udp", "127.0.0.1:0")
	rig.Check(t, err)
	defer stun.Close()
	go func() {
		if _, _, err := stun.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1)
		}
	}()
	p.call("canvas.present", "html="+strings.ReplaceAll(`<img src=URL><link rel=stylesheet href=URL><script src=URL></script><iframe src=URL></iframe>`, "URL", outside.URL)).OK()
	if origin := p.eval("origin"); origin != "null" {
		t.Errorf("the canvas has the origin %v", origin)
	}
	for _, script := range []string{
		`indexedDB.open("companion")`, `localStorage.length`, `document.cookie`, `parent.document.title`, `top.document.title`,
		`fetch("` + hub.URL + `/api/v1/nodes", {credentials: "include", mode: "no-cors"})`, `fetch("` + outside.URL + `", {mode: "no-cors"})`,
		`top.location = "` + outside.URL + `"`, `parent.location = "` + outside.URL + `"`, `open("` + outside.URL + `").name`,
		`navigator.mediaDevices.getUserMedia({video: true})`, `new RTCPeerConnection()`,
	} {
		p.call("canvas.eval", "javaScript="+script).Exits(1, "the canvas says", "Error")
	}
	p.call("canvas.eval", `javaScript=new Promise(() => location = "`+outside.URL+`")`).Exits(1, "another address")

	// A frame of its own making has WebRTC again. Chromium blocks that, and the canvas may not survive to answer.
	p.call("canvas.present", "html=again").OK()
	p.call("canvas.eval", "javaScript="+fmt.Sprintf(`new Promise(done => {
		onmessage = ({data}) => done(data);
		document.body.append(Object.assign(document.createElement("iframe"), {srcdoc: %q}));
	})`, `<script>
		const peer = new RTCPeerConnection({iceServers: [{urls: "stun:`+stun.LocalAddr().String()+`"}]});
		peer.onicecandidate = peer.oniceconnectionstatechange = () => parent.postMessage("tried", "*");
		peer.createDataChannel("out");
		peer.setLocalDescription();
	</script>`))
	p.call("canvas.present", "html=afresh").OK()
	if n := reached.Load(); n > 0 {
		t.Errorf("the canvas got out %d times", n)
	}
	p.Click("#canvas-off")
	p.AwaitGone("#canvas")
	p.awaitCommands()
}
