//go:build real

package doctest

import (
	"context"
	"fmt"
	"image"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/ollama/ollama/types/model"
	"rsc.io/qr"

	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/internal/llm/ollama/ollamatest"
	"tendril/internal/peers"
	"tendril/sensors/android/androidtest"
	"tendril/simulations/rig"
)

// standInsURL is where a stage's machine finds a scripted Ollama, and what stands for other sites.
const standInsURL = "http://127.0.0.1:11434"

// stage is one machine with all that a page takes the reader to have. Its hub and nodes use their default ports.
type stage struct {
	*machine
	page page
	// web is served at standInsURL.
	web *http.ServeMux
	// cues happen just before the first line that holds their key.
	cues map[string]func()
	// shows and hides are what the reader must have seen by the end, and must not.
	shows, hides []string
}

func newStage(t *testing.T, p page) *stage {
	s := &stage{machine: newSite(t).on("desk"), page: p, cues: map[string]func(){}}
	s.web = ollamatest.Library(ollamatest.Model{Name: "qwen3:4b", Capabilities: []model.Capability{"completion", "tools", "vision"}, Trained: 32768})
	s.web.Handle("POST /api/chat", ollamatest.Chat(obliging))
	s.web.Handle("/v1/", llmtest.Handler(obliging))
	server := httptest.Server{Listener: s.host.Listen(strings.TrimPrefix(standInsURL, "http://")), Config: &http.Server{Handler: s.web}}
	server.Start()                                 // it ends with its listener
	s.write(".curlrc", "fail-with-body\nsilent\n") // or it would exit with 0 whatever the hub answers
	// A key's password costs seconds and 1 GiB at each use.
	s.swap("firmware keygen", "firmware keygen --no-password")
	for _, question := range []string{"[ollama/qwen3:4b]: ", "[none]: "} {
		s.answers[question] = "" // setup's own suggestion
	}
	if furnish := stages[strings.TrimPrefix(p.path, "docs/")]; furnish != nil {
		furnish(s)
	} else {
		s.greenhouse("")
	}
	return s
}

// obliging is a model that does what the manual's examples ask, and repeats what came of it.
func obliging(_ context.Context, req llm.Request) (llm.Reply, error) {
	switch last := req.Messages[len(req.Messages)-1]; {
	case last.Role == llm.ToolResult:
		return llmtest.Say("Done: " + last.Text), nil
	case strings.Contains(last.Text, "greenhouse camera see"):
		return llmtest.Call("node_call", `{"node": "greenhouse", "command": "camera.snap"}`), nil
	case strings.Contains(last.Text, "Turn the lamp on"):
		return llmtest.Call("node_call", `{"node": "greenhouse", "command": "output.set", "args": {"device": "lamp", "value": 1}}`), nil
	case strings.Contains(last.Text, "Lock the door"):
		return llmtest.Call("node_call", `{"node": "door", "command": "output.set", "args": {"device": "lock", "value": 1}}`), nil
	case strings.Contains(last.Text, "run the fan"):
		return llmtest.Call("run", `{"command": "output.set", "args": {"device": "fan", "value": 1, "for": "5m"}}`), nil
	}
	return llmtest.Say("All is well."), nil
}

func (s *stage) cue(line string) {
	for key, happen := range s.cues {
		if strings.Contains(line, key) {
			delete(s.cues, key)
			happen()
		}
	}
}

func (s *stage) serve(pattern, body string) {
	s.web.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, body) })
}

// block is the page's first that holds text, with each of pairs replaced by the next.
func (s *stage) block(text string, pairs ...string) string {
	for _, block := range s.page.blocks {
		if strings.Contains(block.text, text) {
			return strings.NewReplacer(pairs...).Replace(block.text)
		}
	}
	s.t.Fatalf("no block has %q", text)
	return ""
}

func (s *stage) hub(config string) *rig.Process {
	s.write(".tendril/tendril.yaml", config)
	return s.start("tendril hub", "ready")
}

// node brings a node online. The lines that run tendril-edge are for the latest.
func (s *stage) node(name, config string) {
	s.export("TENDRIL_EDGE_HOME=~/nodes/" + name)
	s.write("nodes/"+name+"/edge.yaml", config)
	s.enter(`tendril-edge join "$(tendril nodes invite)" --name ` + name)
	s.start("tendril-edge run")
	s.online(name)
}

func (s *stage) online(name string) { s.await("tendril nodes list --state online", name) }

// greenhouse is the usual stage: a hub, and the node that most pages speak of. more is added to that node's config.
func (s *stage) greenhouse(more string) {
	s.hub("")
	s.garden("greenhouse", more)
	s.await("tendril readings greenhouse", "21.5")
}

// garden brings a node online that has the devices which most pages speak of.
func (s *stage) garden(name, more string) {
	for file, value := range map[string]string{"temp": "21.5", "soil": "40", "fan": "0", "valve": "0"} {
		s.write(name+"-"+file, value)
	}
	s.picture(name + ".png")
	s.node(name, fmt.Sprintf(`labels: [garden, %[1]s]
devices:
  - {id: temp, driver: file, path: ~/%[1]s-temp, every: 100ms}
  - {id: soil, driver: file, path: ~/%[1]s-soil}
  - {id: fan, driver: file, path: ~/%[1]s-fan, writable: true}
  - {id: valve, driver: file, path: ~/%[1]s-valve, writable: true}
  - {id: cam, driver: camera, source: ~/%[1]s.png}
`, name)+more)
}

// picture writes a QR code, which serves wherever a picture is wanted.
func (m *machine) picture(name string) {
	code, err := qr.Encode("parcel 17", qr.L)
	rig.Check(m.t, err)
	m.write(name, string(code.PNG()))
}

// phone plugs in a stand-in, behind a real adb server, and returns its address.
func (s *stage) phone() (address string) {
	rig.Check(s.t, s.host.Do(func() error {
		phone := androidtest.New(s.t, "R58M12ABCDE")
		phone.Change(func(state *androidtest.State) {
			state.Size, state.Files = image.Pt(1080, 2400), map[string]string{androidtest.Storage + "/Download/save.dat": "level 3"}
		})
		address = phone.Address
		return nil
	}))
	s.export("TMPDIR=~ ADB_MDNS=0 ADB_USB=0 ADB_EMU=0")
	s.start("adb -L tcp:5037 server nodaemon")
	s.await("cat /proc/net/tcp", ":13AD ") // its port, or else the node would start a server that outlives the test
	return address
}

func (m *machine) whisper() {
	// Several threads spin waiting for each other when the cores are shared. A short context is quick, but the model
	// stammers on a recording that fills it, and would then try again for minutes: so it has ten seconds, and one try.
	m.wrap(m.path(".local/bin/whisper-cli"), peers.Program(m.t, "whisper-cli"), "--threads 1 --audio-ctx 512 --no-fallback")
	m.link("models/ggml-large-v3-turbo.bin", peers.File(m.t, "whisper-models/ggml-tiny-q8_0.bin"))
}

// dist stands for what `make dist` leaves.
func (m *machine) dist() {
	name := "tendril-1.0.0-linux-" + runtime.GOARCH
	for _, program := range programs {
		m.wrap(m.path(name+"/"+program), rig.Program(m.t, program), "")
	}
	m.enter(fmt.Sprintf("mkdir dist; tar czf dist/%s.tar.gz %[1]s; cd dist; sha256sum *.gz >SHA256SUMS", name))
}
