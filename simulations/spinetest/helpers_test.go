package spinetest

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tendril/hub/api"
	"tendril/hub/approvals"
	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/llmtest"
	"tendril/nodeproto"
	"tendril/simulations/rig"
)

// greenhouse has one of each kind of device and tier. Shell lines that start with
// the word "free" are low tier and unconfined, so that tests can leave marks.
const greenhouse = `
labels: [greenhouse]
devices:
  - {id: cam, driver: camera, source: $WORLD/cam.jpg}
  - {id: temp, driver: file, path: $WORLD/temp, scale: 0.001, unit: "°C"}
  - {id: led, driver: file, path: $WORLD/led, writable: true, safe: 0}
  - {id: fan, driver: file, path: $WORLD/fan, writable: true, safe: 0}
  - {id: heater, driver: file, path: $WORLD/heater, writable: true, safe: 0}
  - {id: lock, driver: file, path: $WORLD/lock, writable: true, safe: 0}
guard:
  rules:
    - {command: output.set, device: led, tier: low}
    - {command: output.set, device: heater, tier: high}
    - {command: output.set, device: lock, tier: deny}
    - {command: system.run, argv: [sh, -c, "*", free, ...], tier: low, unconfined: true}
    - {command: system.run, tier: high}
`

// site is a hub with a scripted model and one node, called pi.
type site struct {
	t     *testing.T
	hub   *rig.Hub
	pi    *rig.Edge
	model *llmtest.Server
}

func newSite(t *testing.T, script llmtest.Script) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, model: llmtest.Start(t, script)}
	s.hub = rig.StartHub(t, rig.Model(s.model.URL))
	s.pi = s.hub.StartEdge("pi", greenhouse)
	s.pi.Set("temp", "21500\n")
	return s
}

// obedient calls node_call with whatever follows "do " in the user's message, one
// call for each line, and then repeats the last result. It echoes anything else.
func obedient(_ context.Context, req llm.Request) (llm.Reply, error) {
	said, results := llmtest.LastTurn(req)
	orders, commanded := strings.CutPrefix(said, "do ")
	switch lines := strings.Split(orders, "\n"); {
	case !commanded:
		return llmtest.Say("you said " + said), nil
	case len(results) < len(lines):
		return llmtest.Call("node_call", lines[len(results)]), nil
	default:
		return llmtest.Say(results[len(results)-1]), nil
	}
}

func order(command string, args nodeproto.Args) string {
	text, _ := nodeproto.Marshal(map[string]any{"node": "pi", "command": command, "args": args})
	return string(text)
}

func switchOn(device string) string {
	return order("output.set", nodeproto.Args{"device": device, "value": 1})
}

// shell is arguments for system.run that run script in the node's world. Its
// own timeout is beyond any test's patience, so only a stop can end it in time.
func (s *site) shell(script string) nodeproto.Args {
	return nodeproto.Args{"command": []any{"sh", "-c", `cd "$1"; ` + script, "free", s.pi.World}, "timeoutMs": 600_000}
}

// ask starts `tendril agent`, and returns the function that waits for it.
func (s *site) ask(text string, flags ...string) func() rig.Output {
	return rig.Begin(s.t, s.hub.Command(append([]string{"agent", "--json", "-m", text}, flags...)...))
}

func (s *site) awaitMessages(count int) {
	s.t.Helper()
	rig.Await(s.t, "the messages to be accepted", func() bool { return rig.Do(s.hub, api.GetStatus, api.None{}).Messages == count })
}

func (s *site) awaitApproval() approvals.Request {
	s.t.Helper()
	var waiting []approvals.Request
	rig.Await(s.t, "a request for approval", func() bool {
		waiting = rig.Do(s.hub, api.ListApprovals, api.None{})
		return len(waiting) > 0
	})
	return waiting[0]
}

func (s *site) wantValue(name, want string) {
	s.t.Helper()
	if got := s.pi.Get(name); got != want {
		s.t.Fatalf("%s = %q, want %q", name, got, want)
	}
}

// transcript returns the entries of one type in a session of the agent main.
func transcript(t *testing.T, hub *rig.Hub, session string, only sessions.Type) []sessions.Entry {
	t.Helper()
	entries, err := sessions.New(filepath.Join(hub.Home, "agents")).Read(turn.Session{Agent: "main", Name: session})
	rig.Check(t, err)
	return slices.DeleteFunc(entries, func(e sessions.Entry) bool { return e.Type != only })
}

// noise is a JPEG that does not compress.
func noise(t *testing.T, width, height int) []byte {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var encoded bytes.Buffer
	rig.Check(t, jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: 95}))
	return encoded.Bytes()
}

// request sends an HTTP request to the hub, and returns the status and the body.
func request(t *testing.T, hub *rig.Hub, token, method, path, body string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, hub.URL+path, strings.NewReader(body))
	rig.Check(t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(r)
	rig.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return response.StatusCode, string(text)
}

func wantError(t *testing.T, got *nodeproto.Error, code nodeproto.Code, outcome nodeproto.Outcome) {
	t.Helper()
	if got == nil || got.Code != code || got.Outcome != outcome {
		t.Fatalf("error = %#v, want %s and %s", got, code, outcome)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%q lacks %q", got, part)
		}
	}
}
