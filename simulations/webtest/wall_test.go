//go:build real

package webtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tendril/internal/peers"
	"tendril/simulations/browser"
	"tendril/simulations/livetest/stage"
	"tendril/simulations/rig"
)

// awaitTile waits until a node's tile shows live video that came by WebRTC, and
// the colour in its corner meets a condition on r, g and b.
func awaitTile(page *browser.Page, node, colour string) {
	page.Await(fmt.Sprintf(`(tile => {
		const picture = tile.querySelector("[data-path=direct]"), pen = new OffscreenCanvas(64, 36).getContext("2d");
		pen.drawImage(picture, 0, 0, 64, 36);
		const [r, g, b] = pen.getImageData(63, 35, 1, 1).data;
		return tile.querySelector("figcaption").innerText.includes("live") && %s;
	})(document.querySelector('.tile:has(a[href$="/%s"])'))`, colour, node))
}

// keep saves a picture of the page, if pictures are wanted.
func keep(page *browser.Page, name string) {
	if dir := os.Getenv("TENDRIL_SHOTS"); dir != "" {
		page.Screenshot(filepath.Join(dir, name+".png"))
	}
}

func TestRealPhoneAndScreenReachTheWall(t *testing.T) {
	_, port, _ := net.SplitHostPort(rig.FreeAddress())
	hub := rig.StartHub(t, stage.OnLoopback+fmt.Sprintf(`web: {https: ":%s", names: [hub.test]}`, port))
	authority := authorityOf(t, hub).Raw
	dashboard := trusting(t, authority, "C,,")
	dashboard.Open(hub.CLI("dashboard", "--https").OK().Stdout)
	dashboard.Await(`document.body.dataset.connection === "live"`)
	visit(dashboard, "add/phone")
	dashboard.AwaitText(".steps", "Have the phone trust the hub")
	dashboard.Click(browser.Button("Show the code"))
	dashboard.AwaitText(".copyable pre", "/companion/#")
	link := browser.Eval[string](dashboard, `document.querySelector(".copyable pre").textContent`)
	if !strings.HasPrefix(link, "https://hub.test:"+port+"/") {
		t.Fatalf("the link is %s", link)
	}

	phone := trusting(t, authority, "C,,", browser.FakeDevices, browser.AllowDevices)
	phone.Resize(browser.Phone)
	phone.Open(link)
	phone.Await(`document.body.dataset.phase === "unpaired"`)
	phone.Type("#name", "pocket\r")
	dashboard.AwaitText(".arrivals", "pocket has joined")
	keep(dashboard, "phone-joined")
	phone.Click(browser.Button("Camera"))
	visit(dashboard, "wall")
	awaitTile(dashboard, "pocket", "g > 2 * Math.max(r, b) + 16")
	phone.AwaitText("#in-use", "Live video")
	keep(phone, "phone-watched")
	phone.Tolerate("status of 401")
	if status := browser.Eval[int](phone, `fetch("/api/v1/nodes").then(answer => answer.status)`); status != 401 {
		t.Errorf("the API answers a paired phone with %d", status)
	}

	// Left to choose, a server that cannot see the other namespaces' displays would take a desktop's socket.
	display := fmt.Sprint(":", port)
	server := rig.NewProcess(t, nil, peers.Program(t, "Xvfb"), display, "-wr", "-noreset", "-nolisten", "tcp", "-screen", "0", "640x360x24")
	server.Spawn()
	t.Cleanup(func() { server.Stop() }) // so that it removes its socket
	stage.StartEdge(t, hub, "desk", fmt.Sprintf("devices: [{id: monitor, driver: screen, display: %q}]", display), true)
	awaitTile(dashboard, "desk", "Math.min(r, g, b) > 230")
	keep(dashboard, "wall-phone-and-screen")

	dashboard.Tolerate("status of 401", "WebSocket connection")
	hub.CLI("dashboard", "--sign-out").OK()
	phone.AwaitGone("#in-use")
	dashboard.AwaitGone(".tile")
}
