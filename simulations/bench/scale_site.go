package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"tendril/hub/api"
	"tendril/hub/audit"
	"tendril/hub/sessions"
	"tendril/hub/turn"
	"tendril/internal/llm/llmtest"
	"tendril/internal/logbook"
	"tendril/internal/sound"
	"tendril/nodeproto"
	"tendril/simulations/bench/crowd"
	"tendril/simulations/bench/haystack"
	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

// What a site of size 1 has.
const (
	siteNodes    = 100
	siteEvents   = 10_000
	siteReadings = 20_000
	siteSessions = 200
	siteTurns    = 500
	siteAudit    = 5000
	siteLogLines = 10_000
	siteNotes    = 2_000_000
	siteSkills   = 100
	sitePixels   = 1_000_000
	siteSeconds  = 10
	siteFileSize = 2_000_000
	siteFiles    = 20
)

// Things to look for: a word of one note, and a trace in the audit log.
const needle, oldTrace = "ZX-4471", "trace-7"

const labNode = `
devices:
  - {id: cam, driver: camera, source: $DIR/view.jpg}
  - {id: voice, driver: voice}
  - {id: box, driver: folder, path: $DIR, write: true}
`

// site is a hub that has been in use, with a crowd and two real edges: "lab", whose
// picture and files grow with the site, and "shed", which has none.
type site struct {
	t    rig.T
	size int
	hub  *rig.Hub
	dir  string
	// limited is a token for the crowd alone.
	limited string

	web  *http.Client
	mcp  *sdk.ClientSession
	page *browser.Page
}

func newSite(t rig.T, size int, manifest nodeproto.Manifest) *site {
	model := httptest.NewServer(llmtest.Handler(obey))
	t.Cleanup(model.Close)
	config := fmt.Sprintf("providers: [{id: bench, api: openai, url: %q, contextWindow: %d}]\nagents: [{id: main, model: bench/scripted}]", model.URL+"/v1", largeWindow)
	s := &site{t: t, size: size, hub: rig.NewHub(t, t.TempDir(), config), dir: t.TempDir()}
	s.writePast()
	s.writeFiles()
	s.hub.Start()
	s.hub.StartEdge("lab", strings.ReplaceAll(labNode, "$DIR", s.dir))
	s.hub.StartEdge("shed", "devices: [{id: voice, driver: voice}]")
	s.record(crowd.Join(t, s.hub, size*siteNodes, manifest))
	rig.Do(s.hub, api.ReindexMemory, api.MemoryOf{})

	s.limited = s.hub.CLI("tokens", "create", "crowd", "--role", "operator", "--person", "--labels", "greenhouse").OK().Stdout
	s.web = &http.Client{Transport: bearer(s.hub.Token())}
	var err error
	s.mcp, err = sdk.NewClient(&sdk.Implementation{Name: "bench"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: s.hub.URL + "/mcp", HTTPClient: s.web}, nil)
	rig.Check(t, err)
	t.Cleanup(func() { _ = s.mcp.Close() })
	return s
}

// writePast fills the home of the hub, which has not started.
func (s *site) writePast() {
	home, then := s.hub.Home, time.Now().Add(-time.Hour).UTC()
	trail := audit.New(filepath.Join(home, "audit"), slog.Default())
	for i := range s.size * siteAudit {
		trail.Record(audit.Entry{
			Action: "call", Trace: fmt.Sprint("trace-", i), By: "operator", Node: fmt.Sprintf("node-%05d", i%siteNodes),
			Command: "sensor.read", Args: json.RawMessage(`{"device":"temp"}`), Tier: nodeproto.Low,
		})
	}
	rig.Check(s.t, trail.Close())

	s.writeLines(filepath.Join(home, logbook.Folder, "v1-000000001.jsonl"), s.size*siteLogLines, func(i int) []any {
		return []any{logbook.Line{Time: then.Add(time.Duration(i) * time.Millisecond), Level: "INFO", Text: fmt.Sprint("an old line number=", i)}}
	})

	transcripts := sessions.New(filepath.Join(home, "agents"))
	converse := func(name string, turns int) {
		s.writeLines(transcripts.Path(turn.Session{Agent: "main", Name: name}), turns, func(i int) []any {
			id := fmt.Sprint("turn-", i)
			return []any{
				sessions.Entry{Version: 1, Time: then, Turn: id, Type: sessions.User, Text: "How is the greenhouse?"},
				sessions.Entry{Version: 1, Time: then, Turn: id, Type: sessions.Assistant, Text: fmt.Sprintf("Answer %d.", i+1)},
				sessions.Entry{Version: 1, Time: then, Turn: id, Type: sessions.Outcome, Status: turn.Answered},
			}
		})
	}
	for i := range s.size * siteSessions {
		converse(fmt.Sprint("chat-", i), 5)
	}
	converse("long", s.size*siteTurns)

	_, err := haystack.Write(filepath.Join(home, "workspace"), s.size*siteNotes, 0)
	rig.Check(s.t, err)
	rig.Write(s.t, filepath.Join(home, "workspace", "MEMORY.md"), "The key "+needle+" is under the blue pot.\n")
	writeSkills(s.t, filepath.Join(home, "skills"), s.size*siteSkills)
}

func (s *site) writeLines(path string, count int, values func(i int) []any) {
	var text bytes.Buffer
	for i := range count {
		for _, value := range values(i) {
			rig.Check(s.t, json.NewEncoder(&text).Encode(value))
		}
	}
	rig.Write(s.t, path, text.String())
}

// writeFiles makes a picture, a tone of 200 Hz, a large file and a folder of small ones.
func (s *site) writeFiles() {
	side, tile := int(math.Sqrt(float64(s.size*sitePixels))), gameScreen(1)
	view := image.NewRGBA(image.Rect(0, 0, side, side))
	for y := 0; y < side; y += tile.Bounds().Dy() {
		for x := 0; x < side; x += tile.Bounds().Dx() {
			draw.Draw(view, tile.Bounds().Add(image.Pt(x, y)), tile, image.Point{}, draw.Src)
		}
	}
	var picture bytes.Buffer
	rig.Check(s.t, jpeg.Encode(&picture, view, nil))
	rig.Write(s.t, filepath.Join(s.dir, "view.jpg"), picture.String())
	rig.Write(s.t, filepath.Join(s.hub.Home, "workspace", "view.jpg"), picture.String())

	tone := make([]float32, s.size*siteSeconds*sound.Rate)
	for i := range tone {
		tone[i] = float32(math.Sin(2*math.Pi*200*float64(i)/sound.Rate) / 2)
	}
	rig.Write(s.t, filepath.Join(s.dir, "tone.wav"), string(sound.AppendPCM(sound.Header(2*len(tone)), tone)))

	noise := make([]byte, s.size*siteFileSize)
	_, _ = rand.Read(noise) // it never fails
	rig.Write(s.t, filepath.Join(s.dir, "large"), string(noise))
	for i := range s.size * siteFiles {
		rig.Write(s.t, filepath.Join(s.dir, "many", fmt.Sprint(i)), string(noise[i:i+1000]))
	}
}

// record has the first node send one rare event, the second readings, and then the
// others events in small batches, as they come in life.
func (s *site) record(nodes crowd.Crowd) {
	const perEvents, perReadings, reporters = 2, 500, 50
	run := func(first int) nodeproto.Run {
		return nodeproto.Run{Stream: "past", First: uint64(first + 1), Zero: time.Now().Add(-20 * time.Hour).UnixMilli()}
	}
	rig.Check(s.t, nodes[0].Report(nodeproto.Batch[nodeproto.Event]{Run: run(0), Records: []nodeproto.Event{{Name: "smoke.seen"}}}))
	count := s.size * siteReadings
	for first := 0; first < count; first += perReadings {
		batch := nodeproto.Batch[nodeproto.Reading]{Run: run(first)}
		for i := first; i < first+perReadings; i++ {
			batch.Records = append(batch.Records, nodeproto.Reading{Name: "temp.value", Value: 21.5, Clock: nodeproto.Clock(0).Add(20 * time.Hour / time.Duration(count) * time.Duration(i))})
		}
		rig.Check(s.t, nodes[1].Deliver(batch, batch.Last()))
	}
	var reporting errgroup.Group
	events := slices.Repeat([]nodeproto.Event{{Name: "door.opened", Data: json.RawMessage(`{"by":"wind"}`)}}, perEvents)
	for _, node := range nodes[2:][:reporters] {
		reporting.Go(func() (err error) {
			for first := 0; first < s.size*siteEvents/reporters && err == nil; first += perEvents {
				err = node.Report(nodeproto.Batch[nodeproto.Event]{Run: run(first), Records: events})
			}
			return err
		})
	}
	rig.Check(s.t, reporting.Wait())
}
