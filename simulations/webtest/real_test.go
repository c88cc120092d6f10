//go:build real

package webtest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"tendril/hub/api"
	"tendril/internal/keys"
	"tendril/internal/llm"
	"tendril/internal/store"
	"tendril/nodeproto"
	"tendril/simulations/bench/crowd"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

func TestRealSignInAndOut(t *testing.T) {
	hub, page := rig.StartHub(t, ""), browser.Start(t)
	page.Tolerate("status of 401")
	link := hub.CLI("dashboard").OK().Stdout
	page.Open(link)
	page.AwaitText("main", "No nodes yet")
	if left := browser.Eval[string](page, "location.hash + document.cookie"); left != "" {
		t.Errorf("the address or a script can see %q", left)
	}
	other := page.NewTab()
	other.Tolerate("status of 401")
	other.Open(hub.URL)
	other.AwaitText("main", "No nodes yet")
	other.Click(browser.Button("Sign out"))
	page.AwaitText("main", "Sign in to Tendril")
	other.Open(link)
	other.AwaitText("main", "has been used")
}

func TestRealChat(t *testing.T) {
	s := newSite(t, obedient, "")
	s.visit("chat")
	var picture bytes.Buffer
	rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 30))))
	file := filepath.Join(t.TempDir(), "leaf.png")
	rig.Write(t, file, picture.String())
	s.Await(`document.querySelector("[type=file]")`)
	browser.Run(s.Page, "attach", chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}))
	s.Await(`document.querySelector(".tray img").naturalWidth === 40`)
	s.say("what is this")
	s.AwaitText(".log", "you said what is this")
	if !slices.ContainsFunc(s.model.Requests()[0].Messages, func(m llm.Message) bool { return len(m.Images) == 1 }) {
		t.Error("the model was not shown the picture")
	}

	s.say("do camera.snap {}")
	s.AwaitText(".step", "camera.snap on greenhouse")
	s.Await(`document.querySelector(".turn:nth-child(2) img").naturalWidth > 40`)

	s.say("ponder")
	s.say("and this waits")
	s.awaitMessages(2)
	s.press("Stop")
	s.AwaitText(".turn:nth-child(3)", "Stopped by /stop")
	s.AwaitText(".turn:nth-child(4)", "Stopped by /stop")
	s.AwaitGone(browser.Button("Stop"))
	s.Type(".composer textarea", "/status\r")
	s.AwaitText(".log", "Nodes: 1 of 1 online")

	s.hub.CLI("agent", "-m", "from a terminal").OK()
	s.AwaitText(".log", "you said from a terminal")
	browser.Run(s.Page, "reload", chromedp.Reload())
	s.AwaitText(".turn", "you said what is this")
	s.Await(`document.querySelectorAll(".log img").length === 2`)
}

func (s *site) awaitMessages(count int) {
	s.t.Helper()
	rig.Await(s.t, "the messages to be accepted", func() bool { return rig.Do(s.hub, api.GetStatus, api.None{}).Messages == count })
}

func TestRealApprovals(t *testing.T) {
	s := newSite(t, obedient, "")
	s.visit("chat")
	s.say(`do output.set {"device": "fan", "value": 1}`)
	s.press("Deny")
	s.AwaitText(".turn", "denied")
	s.wantValue("fan", "0")

	s.say(`do output.set {"device": "heater", "value": 1}`)
	s.AwaitText(".approval", "high tier")
	s.press("Approve")
	s.answer("Cancel")
	s.wantValue("heater", "0")
	s.press("Approve")
	s.answer("Yes, run it")
	s.node.AwaitValue("heater", "1")

	s.say(`do output.set {"device": "lamp", "value": 30}`)
	s.AwaitText(".approval", "lamp")
	s.visit("approvals")
	s.Await(`document.querySelector(".approval select").value = "1h"`)
	s.press("Approve")
	s.node.AwaitValue("lamp", "30")
	s.hub.CLI("agent", "-m", `do output.set {"device": "lamp", "value": 60}`).OK()
	s.wantValue("lamp", "60")
	s.press("Revoke")
	s.AwaitText("[aria-label='Standing approvals']", "None.")

	s.visit("add")
	s.press("Make an invite")
	s.AwaitText(".beside pre", "tendril-edge join")
	words := strings.Fields(browser.Eval[string](s.Page, `document.querySelector(".beside pre").innerText`))
	rig.NewEdge(t, "new-node", t.TempDir(), "").CLI(words[1:]...).OK()
	s.AwaitText(".arrivals", "new-node has joined")

	s.visit("approvals")
	rig.NewEdge(t, "shed", t.TempDir(), "").CLI("join", rig.Do(s.hub, api.Invite, api.InviteOptions{Hold: true}).Invite, "--name", "shed")
	s.Await(`document.title.startsWith("(1)")`)
	s.press("Admit shed")
	s.AwaitText("main", "Nothing waits for you")
	if s.hub.Node("shed").Pending {
		t.Error("shed was not admitted")
	}
}

func TestRealControlsHaltAndRestart(t *testing.T) {
	s := newSite(t, obedient, "")
	s.Tolerate("status of 409", "status of 403")
	s.Click(".node-row")
	s.AwaitText("[data-reading='temp.value']", "21.5")
	s.press("fan")
	s.node.AwaitValue("fan", "1")
	s.Type("[aria-label='Level of lamp']", "42\r")
	s.node.AwaitValue("lamp", "42")
	s.press("lock")
	s.AwaitText("[aria-label=Controls]", "guard denies")
	s.press("heater")
	s.AwaitText("dialog", `"heater"`)
	s.wantValue("heater", "0")
	s.answer("Run it")
	s.node.AwaitValue("heater", "1")
	s.press("system.which")
	s.Type("[name=bins]", "sh")
	s.press("Run")
	s.AwaitText(".answer", "/sh")

	s.press("Halt")
	s.AwaitText("#halted", "Halted")
	s.node.AwaitValue("fan", "0")
	s.Await(`!document.querySelector("[aria-label=fan]").checked`)
	s.press("fan")
	s.AwaitText("[aria-label=Controls]", "halted")
	s.press("Resume")
	s.answer("Resume")
	s.AwaitGone("#halted")

	s.node.Set("temp", "35")
	s.AwaitText(".events", "too-hot")
	s.Await(`document.querySelector("[aria-label=fan]").checked`)
	s.visit("alerts")
	s.press("Acknowledge overheating")
	s.AwaitText("main", "seen by operator")

	s.visit("chat")
	s.say("ponder")
	s.awaitMessages(1)
	s.Tolerate("net::ERR_", "WebSocket connection")
	browser.Eval[bool](s.Page, "window.neverReloaded = true")
	s.hub.Kill()
	s.AwaitText("#connection", "lost")
	s.press("Halt")
	s.AwaitText(".toast", "The halt is not confirmed")
	s.hub.Start()
	s.AwaitGone("#connection p")
	s.press("Stop")
	s.AwaitText(".turn", "Stopped by /stop")
	s.visit("node/greenhouse")
	s.node.Set("temp", "19")
	s.AwaitText("[data-reading='temp.value'] .value", "19")
	s.Await("window.neverReloaded")
}

func TestRealTextStaysText(t *testing.T) {
	const markup = `<img src=x class=planted><b class=planted>[a](javascript:1)`
	s := newSite(t, obedient, "")
	node := crowd.Join(t, s.hub, 1, nodeproto.Manifest{
		Software: markup,
		Devices:  []nodeproto.Device{{ID: "sign", About: markup, Fields: []nodeproto.Field{{Name: "value", Type: nodeproto.Text, Unit: markup}}}},
		Commands: []nodeproto.Offer{{Spec: &nodeproto.Spec{
			Name: "odd", Summary: markup, Tier: nodeproto.Low,
			Args: fmt.Appendf(nil, `{"required": 7, "properties": {%q: {"description": %[1]q}, "b": null, "c": {"enum": [%[1]q]}}}`, markup),
		}}},
	})[0]
	rig.Check(t, node.Deliver(nodeproto.Batch[nodeproto.Reading]{
		Run: nodeproto.Run{Stream: "s", First: 1}, Records: []nodeproto.Reading{{Name: "sign.value", Value: markup}},
	}, 1))
	shows := func(selector string) {
		t.Helper()
		s.AwaitText(selector, markup)
		if count := browser.Eval[int](s.Page, `document.querySelectorAll(".planted, [href^=javascript]").length`); count > 0 {
			t.Errorf("%s: %d elements were made from text", selector, count)
		}
	}
	s.visit("node/" + node.Name)
	shows(".value")
	s.press("odd")
	shows("details form")

	s.node.Argv[0] = rig.Program(t, "tendril-edge")
	s.node.CLI("emit", "note", "text="+markup).OK()
	s.visit("node/greenhouse")
	shows(".events")
	s.visit("chat")
	s.say(markup)
	shows(".prose")
	s.say(`do system.run {"command": ["echo", "` + markup + `", "a\u202eb\u200b\u00a0\udb40\udc41\nc"]}`)
	shows(".approval")
	s.AwaitText(".approval", `"aU+202EbU+200BU+00A0U+E0041\nc"`)
	s.visit("audit")
	shows(".trail")

	if !browser.Eval[bool](s.Page, `(() => { try { document.body.innerHTML = "x" } catch { return true } })()`) {
		t.Error("the page may turn text into markup")
	}
	s.Tolerate("TrustedHTML")
}

// enrol writes offline nodes straight into a stopped hub's store, which spares each its handshakes.
func enrol(t *testing.T, hub *rig.Hub, from, to int) {
	db, err := store.Open(filepath.Join(hub.Home, "store"), store.Large)
	rig.Check(t, err)
	members := store.NewTable[map[string]any](db, "nodes")
	var writes errgroup.Group
	for i := from; i < to; i++ {
		name := fmt.Sprintf("node-%05d", i)
		member := map[string]any{"name": name, "key": keys.Fingerprint(sha256.Sum256([]byte(name)))}
		writes.Go(func() error { return members.Put(name, member) })
	}
	rig.Check(t, errors.Join(writes.Wait(), db.Close()))
}

func TestRealTenThousandNodes(t *testing.T) {
	hub := rig.NewHub(t, t.TempDir(), "")
	enrol(t, hub, 200, 10_000)
	hub.Start()
	page := browser.Start(t)
	page.SignIn(hub)
	page.AwaitText(".summary", "9,800 nodes")
	crowd.Join(t, hub, 200, nodeproto.Manifest{Labels: []string{"field"}})
	page.AwaitText(".summary", "10,000 nodes · 200 online")
	fewRows := func() {
		t.Helper()
		if count := browser.Eval[int](page, `document.querySelectorAll(".node-row").length`); count == 0 || count > 40 {
			t.Errorf("the page has %d rows, want only those in view", count)
		}
	}
	fewRows()
	page.Await(`document.querySelector(".virtual").scrollTop = 5000 * document.querySelector(".node-row").offsetHeight`)
	page.AwaitText(".virtual", "node-05003")
	fewRows()
	page.Await(`(document.querySelectorAll(".node-row")[12].focus(), true)`)
	page.Press(kb.End + kb.ArrowUp)
	page.Await(`document.activeElement.hash === "#/node/node-09998"`)

	page.Type("[type=search]", "FIELD -0019")
	page.AwaitText(".summary", "10 of 10,000 nodes · 10 online")
	page.Type("[type=search]", "0777")
	page.AwaitText(".summary", "11 of 10,000 nodes")
	rig.Do(hub, api.RevokeNode, api.Named{Node: "node-07770"})
	page.AwaitText(".summary", "10 of 9,999 nodes")
	page.Press(kb.Escape)
	page.AwaitText(".virtual", "node-00000")
	fewRows()
}
