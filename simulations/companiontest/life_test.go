//go:build real

package companiontest

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"tendril/hub/companion"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

const kept = `new Promise(found => indexedDB.open("companion").onsuccess = ({target: {result: db}}) =>
	db.transaction("keys").objectStore("keys").get("node").onsuccess = ({target}) => found(target.result))`

func TestRealLifeOfAPhone(t *testing.T) {
	hub := rig.StartHub(t, "")
	p, home := newPhone(t, hub), hub.URL+companion.Path
	p.Tolerate("status of 401", "WebSocket connection", "ERR_CONNECTION", "network error")

	p.Open(strings.Replace(home, "127.0.0.1", "hub.test", 1))
	p.AwaitText("main", "This address is not secure")
	p.shoot("insecure")

	invite := p.invite(true)
	p.Open(home + "#" + invite)
	p.awaitPhase("unpaired")
	for _, entry := range devtools(p, page.GetNavigationHistory, cdp.Empty{}).Entries {
		if strings.Contains(entry.URL, invite) {
			t.Errorf("the invite is still in the tab's history")
		}
	}
	p.shoot("join")
	p.Type("#name", "<b>x</b>\r")
	p.AwaitText("#join [role=alert]", `"<b>x</b>" must be`)
	p.shoot("join-refused")
	p.Type("#name", name+"\r")
	p.awaitPhase("pending")
	p.shoot("pending")
	hub.CLI("nodes", "approve", name).OK()
	p.awaitPhase("online")
	p.shoot("new")
	p.Await(kept + `.then(pair => pair.privateKey.extractable === false)`)
	p.Await(`fetch("/api/v1/nodes").then(answer => answer.status === 401)`)
	if problems := devtools(p, page.GetAppManifest, page.GetAppManifestParams{}).Errors; len(problems) > 0 {
		t.Errorf("the web app manifest: %s", problems[0].Message)
	}

	p.call("camera.snap").Exits(1, "unknown_command", "offers none")
	p.switchOn("Microphone", "Canvas")
	p.Await("!awake.released")
	all := hub.Node(name).Commands

	t.Log("a halt stops a recording and closes the canvas")
	p.call("canvas.present", "html=hello").OK()
	_, wait := p.recording("audio.record")
	hub.CLI("halt").OK()
	wait().Exits(1, "halted")
	p.awaitPhase("halted")
	p.Await(`capturing() === 0 && !document.querySelector("iframe")`)
	p.call("canvas.present", "html=hello").Exits(1, "halted")
	p.shoot("halted")
	hub.CLI("resume").OK()
	p.awaitPhase("online")

	t.Log("the page outlasts its hub, and opens without it")
	p.Await("navigator.serviceWorker.controller")
	p.Open(home)
	p.awaitPhase("online")
	p.recording("audio.record")
	hub.Kill()
	p.awaitPhase("lost")
	p.Await("capturing() === 0")
	p.Open(home)
	p.awaitPhase("lost")
	p.shoot("lost")
	hub.Start()
	p.awaitPhase("online")
	p.awaitCommands(all...)

	t.Log("one tab at a time is the node")
	other := &phone{p.NewTab(), t, hub}
	other.Open(home)
	other.awaitPhase("online")
	p.awaitPhase("elsewhere")
	devtools(p, page.BringToFront, cdp.Empty{})
	p.shoot("elsewhere")
	p.Click(browser.Button("Use this tab"))
	p.awaitPhase("online")
	other.awaitPhase("elsewhere")
	p.Open("about:blank")
	other.awaitPhase("online")
	p.Open(home)
	p.awaitPhase("online")

	t.Log("a revoked phone starts afresh with a pasted link")
	_, wait = p.recording("audio.record")
	hub.CLI("nodes", "revoke", name).OK()
	wait().Exits(1)
	p.awaitPhase("revoked")
	p.Await("capturing() === 0 && awake.released")
	p.shoot("revoked")
	p.Type("#invite", home+"#"+p.invite(false)+"\r")
	p.awaitPhase("online")
	p.awaitCommands()
}
