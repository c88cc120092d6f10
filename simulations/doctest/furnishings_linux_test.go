//go:build real

package doctest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"

	"filippo.io/age"
	"github.com/chromedp/chromedp"

	"tendril/hub/companion"
	"tendril/internal/peers"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

const (
	hubURL = "http://127.0.0.1:7420"
	secret = "1234567890:a-long-made-up-secret"
	// chat is the config of a channel with an owner.
	chat = "channels: [{id: webhook, type: webhook, url: '" + standInsURL + "', inboundSecret: '" + secret + "'}]\nowners: ['webhook:sam']"
	// signingKey finds what keygen prints.
	signingKey = `(?m)^(RW\S+)`
	// hurry spares a rollout its minute of waiting.
	hurry = " --steady 100ms --soak 0s"
)

// stages furnish the pages for which [stage.greenhouse] is not enough.
var stages = map[string]func(*stage){
	"README.md": func(s *stage) {
		s.link("bin/tendril", rig.Program(s.t, "tendril"))
		demo := s.start(rig.Program(s.t, "tendril-sim")+" demo", "Ctrl-C stops the demo")
		s.cues["tendril setup"] = demo.Stop
		s.shows = []string{"image/jpeg", "Approve?", `Done: ok {"device":"lamp"`}
	},
	"android.md": func(s *stage) {
		s.hub("")
		s.node("rack", s.block("driver: android", "192.168.1.20:5555", s.phone()))
		s.online("rack.R58M12ABCDE")
		s.hides = []string{"List its devices"} // the file has them
	},
	"audio.md": func(s *stage) {
		s.whisper()
		s.enter("espeak-ng -w speech.wav 'Good morning, and thank you very much for coming all this way to see the garden today'")
		s.hub("")
		s.node("lab", s.block("driver: audio", "driver: audio", "driver: audio, source: ~/speech.wav, sink: 'alsa:null'", ".bin", ".bin, language: en"))
	},
	"backup.md": func(s *stage) {
		key, err := age.GenerateHybridIdentity()
		rig.Check(s.t, err)
		s.write("key.txt", key.String())
		s.swap("age1...", key.Recipient().String())
		lost := s.hub("")
		s.cues["restore"] = func() { lost.Stop(); s.enter("rm -r .tendril") }
	},
	"browser-driver.md": func(s *stage) {
		s.serve("GET /{$}", "<html>Play")
		s.swap("https://game.example.com", standInsURL)
		s.write("game.yaml", "steps: [launch: '"+standInsURL+"', snap: menu]")
		s.hub("")
		s.node("lab", s.block("driver: browser", "https://game.example.com", `"`+standInsURL+`"`))
		s.await("tendril nodes list --state online | grep -c '^lab[.]'", "3")
	},
	"cameras.md": func(s *stage) {
		s.picture("door.png")
		s.hub("")
		s.node("porch", "devices: [{id: door, driver: camera, source: ~/door.png}]")
	},
	"channels.md": func(s *stage) {
		s.export("SECRET=" + secret)
		s.hub(chat)
	},
	"disk.md": func(s *stage) {
		s.greenhouse("  - {id: voice, driver: voice}")
		s.enter("tendril call greenhouse camera.snap; espeak-ng -w take.wav Hello; tendril voice analyze take.wav; tendril disk list jobs")
		s.recall("3fa9c1", `(?m)^media +([0-9a-f]{6})`)
		s.recall("k3xq7a2m", `(?m)^jobs +(\w{8}) `)
		s.cues["unpin"] = func() { s.enter("tendril disk pin jobs k3xq7a2m") }
	},
	"edge.md": func(s *stage) {
		s.hub("")
		s.swap("my-sensor", `echo '{"level": 3}'`)
	},
	"farm.md": func(s *stage) {
		s.hub("")
		s.node("rack", "labels: [phones, lab]\ndevices: [{id: phone, driver: android, input: true, connect: ['"+s.phone()+"']}]")
		s.online("rack.R58M12ABCDE")
		s.write("game.yaml", "steps: [launch: com.example.game, compare: menu]")
	},
	"files.md": func(s *stage) {
		for _, file := range []string{"game/today.txt", "dist/game.apk", "main.obb", "builds/notes"} {
			s.write(file, "content")
		}
		s.hub("")
		s.node("rack", s.block("driver: folder", "/var/log", "~", "/srv", "~", "/sdcard", "/sdcard, connect: ['"+s.phone()+"']"))
		s.online("rack.R58M12ABCDE")
	},
	"fleet.md": func(s *stage) {
		s.greenhouse("")
		s.garden("shed", "")
		s.recall("ID", `(?m)^(\w+) .*\b200\b`)
		s.cues["join"] = func() { s.export("TENDRIL_EDGE_HOME=~/blank") }
	},
	"from-openclaw.md": func(s *stage) {
		s.write(".openclaw/openclaw.json", `{agents: {defaults: {model: "ollama/qwen3:4b"}, entries: {home: {default: true}, work: {}}},
			bindings: [{agentId: "work", match: {channel: "slack"}}]}`)
	},
	"guard.md": func(s *stage) {
		s.greenhouse("")
		s.swap("URL", hubURL)
		s.recall("ID", `(?m)^(\w+) .*output.set`)
		s.cues["approve ID"] = func() {
			s.write("lock", "1")
			s.node("door", "devices: [{id: lock, driver: file, path: ~/lock, writable: true}]\n"+
				s.block("owners:", "MFkw...", s.lastSeen(`(?m)^(MFkw\S+)`)))
			s.start("tendril agent -m 'Lock the door'")
			s.enter(`tendril approvals list # soon "door"`)
		}
	},
	"history.md": func(s *stage) {
		s.greenhouse("")
		s.enter("tendril-edge emit cam.motion")
		s.await("tendril events", "cam.motion")
	},
	"install.md": func(s *stage) {
		for _, where := range []string{"sudo -u tendril-edge ", "sudo -u tendril ", "docker exec hub "} {
			s.swap(where, "")
		}
		s.hub("")
		s.shows = []string{"The hub is running"}
	},
	"lab.md": func(s *stage) {
		s.picture("plot.png")
		s.write("run7.csv", "t,v\n1,2\n")
		s.write("nodes/bench/plot.py", "#!/bin/sh\n[ \"$1\" = '--title=Run 7' ] && grep -q t,v \"$2\" && cp "+s.path("plot.png")+" \"$3\"\n")
		rig.Check(s.t, os.Chmod(s.path("nodes/bench/plot.py"), 0o755))
		_, plotter, _ := strings.Cut(s.block("lab.plot"), "- id: plotter")
		s.hub("")
		s.node("bench", "devices:\n- id: plotter"+plotter)
	},
	"local-models.md": func(s *stage) {
		s.serve("POST /api/pull", `{"status": "success"}`)
		s.hub(s.block("fleet/qwen3"))
		s.garden("attic", "  - {id: gpu, driver: ollama}")
		s.await("tendril models", "qwen3:4b")
	},
	"memory.md": func(s *stage) {
		s.write(".tendril/workspace/memory/2027-01-02.md", "- [09:30 owner, importance 5] The spare key is in the shed.\n")
		s.shows = []string{"memory/2027-01-02.md:1  score", "The spare key is in the shed."}
	},
	"microcontrollers.md": func(s *stage) {
		s.write("garage.yaml", s.block("board: pico-w")+"wifi: {ssid: home, password: a-made-up-password}\n")
		s.hub("")
	},
	"networks.md": func(s *stage) {
		s.hub(`web: {https: ":7443"}`)
		s.garden("greenhouse", "")
		s.recall("https://192.168.1.10:7443#5f0c…", `(https://\S+#\w+)`)
		s.swap("TOKEN=…", "TOKEN="+rig.Read(s.path(".tendril/token")))
		s.cues["export"] = func() { s.machine = s.on("laptop") }
	},
	"phones.md": func(s *stage) {
		s.hub("")
		s.write("menu.html", "<h1>Soup</h1>")
		s.link("tendril-edge", rig.Program(s.t, "tendril-edge"))
		s.cues["join"] = func() { s.enter("tendril nodes invite") }
		phone := browser.Start(s.t, chromedp.Flag("use-fake-device-for-media-stream", "fps=10"), chromedp.Flag("use-fake-ui-for-media-stream", true),
			chromedp.ModifyCmdFunc(func(command *exec.Cmd) { s.host.Place(command) }))
		s.enter("tendril nodes invite")
		phone.Open(s.typed(hubURL + companion.Path + "#INVITE"))
		phone.Type("#name", "pocket\r")
		for _, ability := range [][2]string{{"Camera", "camera.snap"}, {"Microphone", "audio.record"}, {"Canvas", "canvas.present"}, {"Battery", "battery"}} {
			phone.Click(browser.Button(ability[0]))
			s.await("tendril nodes describe pocket", ability[1])
		}
	},
	"proactive.md": func(s *stage) {
		s.export("BACKUP_HOOK_TOKEN=" + secret)
		s.hub(s.block("BACKUP_HOOK_TOKEN") + chat)
		s.node("cellar", "devices: []")
		s.cues["why"] = func() { s.enter("tendril-edge emit leak"); s.await("tendril why", "cellar") }
	},
	"provisioning.md": func(s *stage) {
		s.dist()
		s.write("edge.yaml", "devices: [{id: system, driver: system}]")
		s.write("ggml-base.bin", "weights")
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte("{}")))
		layer := `{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:` + sum + `", "size": 2}`
		s.write(".ollama/models/blobs/sha256-"+sum, "{}")
		s.write(".ollama/models/manifests/registry.ollama.ai/library/qwen3/4b", `{"config": `+layer+`, "layers": [`+layer+`]}`)
		s.serve("/api/blobs/", "")
		s.serve("/api/version", `{"version": "0.12.0"}`)
		s.serve("POST /api/create", `{"status": "success"}`)
		s.enter("tendril firmware keygen release.key")
		s.hub("")
		s.node("attic", "devices: [{id: gpu, driver: ollama}]")
		s.node("cellar", "devices: [{id: gpu, driver: ollama}]")
	},
	"pushing-config.md": func(s *stage) {
		s.write("shed.yaml", "devices: [{id: temp, driver: file, path: '~/{{name}}-temp', about: 'the {{room}} room'}]")
		s.write("sheds.csv", "node,room\nshed,north\n")
		s.swap("--key config.key", "--key config.key"+hurry)
		s.hub("")
		s.cues["push"] = func() { s.garden("shed", s.block("trust:", "RW...", s.lastSeen(signingKey))) }
	},
	"pushing-reflexes.md": func(s *stage) {
		s.greenhouse("")
		s.write("too-hot.yaml", s.block("id: too-hot"))
	},
	"rollouts.md": func(s *stage) {
		s.enter("tendril firmware keygen release.key")
		s.greenhouse("trust: {releases: [" + s.lastSeen(signingKey) + "]}")
		s.link("bin/tendril-edge", rig.Program(s.t, "tendril-edge"))
		s.swap("--on greenhouse", "--on greenhouse"+hurry)
		s.enter(`tendril firmware sign --key release.key --version 1.4.0 bin/tendril-edge; tendril firmware publish bin/tendril-edge
			tendril firmware rollout start 1.4.0 --on greenhouse`)
		s.recall("ID", `Following the rollout (\w+)`)
		s.shows, s.hides = []string{"rolled back (1 done)"}, []string{"--yes"}
	},
	"routing.md": func(s *stage) {
		s.write(".tendril/tendril.yaml", s.block("bindings:"))
		s.shows = []string{"agent:work:"}
	},
	"screens.md": func(s *stage) {
		_, port, _ := strings.Cut(rig.FreeAddress(), ":") // displays are shared with the real machine, so it takes an unlikely one
		server := s.start(peers.Program(s.t, "Xvfb") + " :" + port + " -displayfd 1 -noreset -nolisten tcp -screen 0 640x360x24")
		s.t.Cleanup(server.Stop) // so that it removes its socket
		rig.Await(s.t, "Xvfb", func() bool { return server.Log() != "" })
		s.hub("")
		s.node("laptop", "devices: [{id: desk, driver: screen, input: true, display: ':"+port+"'}]")
		s.shows, s.hides = []string{"Done."}, []string{"null"}
	},
	"security.md": func(s *stage) {
		s.hub("")
		s.enter("tendril agent -m Hello")
	},
	"setup.md": func(s *stage) {
		s.export("ANTHROPIC_API_KEY=" + secret + " TELEGRAM_TOKEN=" + secret)
		s.serve("/bot"+secret+"/getMe", `{"ok": true, "result": {"id": 1, "is_bot": true, "username": "fern_bot"}}`)
		s.serve("/bot"+secret+"/", `{"ok": true, "result": []}`)
		s.hides = []string{"BotFather"} // the token is given
		s.swap("--owner", "--api openai --url "+standInsURL+"/v1 --set url="+standInsURL+" --owner")
	},
	"skills.md": func(s *stage) {
		for _, folder := range []string{"rain-check", "skills.git/skills/rain-check"} {
			s.write(folder+"/SKILL.md", s.block("name: rain-check"))
		}
		s.enter(`python3 -m zipfile -c rain-check.zip rain-check; cd skills.git; git init -q; git add .
			git -c user.name=Kim -c user.email=kim@example.com commit -qm Skills; git tag v2`)
		s.web.Handle("/team/rain-check.zip", http.StripPrefix("/team", http.FileServer(http.Dir(s.home))))
		s.web.Handle("/team/", &cgi.Handler{
			Path: peers.Program(s.t, "git"), Args: []string{"http-backend"}, Root: "/team", Env: []string{"GIT_PROJECT_ROOT=" + s.home, "GIT_HTTP_EXPORT_ALL=1"},
		})
		s.swap("https://skills.example.com", standInsURL)
		s.swap("https://git.example.com", standInsURL)
	},
	"updates.md": func(s *stage) {
		s.link("arm64/tendril-edge", rig.Program(s.t, "tendril-edge"))
		s.link("amd64/tendril-edge", rig.Program(s.t, "tendril-edge"))
	},
	"vision.md": func(s *stage) {
		for _, name := range []string{"screen.png", "play.png", "parcel.jpg"} {
			s.picture(name)
		}
		s.hub("")
		s.export("PATH=" + rig.Program(s.t, "opencv") + ":$PATH")
		s.node("lab", s.block(needsOpenCV))
		s.shows = []string{"parcel 17"}
	},
	"voice.md": func(s *stage) {
		s.whisper()
		s.enter("mkdir takes interviews; espeak-ng -w take.wav 'Thank you very much'; for copy in teacher.wav takes interviews; do cp take.wav $copy; done")
		s.hub("")
		s.node("lab", "devices: [{id: voice, driver: voice, transcribe: {model: ~/models/ggml-large-v3-turbo.bin, language: en}}]")
	},
}
