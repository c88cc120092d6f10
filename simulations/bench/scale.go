package bench

import (
	"fmt"
	"strings"
	"time"

	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/report"
)

// How many times longer a job may take on ten times the input, noise included.
const (
	flat    = 2  // its answer is no larger
	tenfold = 12 // it has to look at everything
)

// feature is some jobs on one kind of input.
type feature struct {
	// input says how much the larger site has.
	input string
	jobs  []job
}

type job struct {
	way
	growth float64
	right  check
}

// check judges the answer from a site of some size.
type check func(answer string, size int) bool

func has(text string) check {
	return func(answer string, _ int) bool { return strings.Contains(answer, text) }
}

func holds(count int, text string) check {
	return func(answer string, _ int) bool { return strings.Count(answer, text) == count }
}

// holdsAll is [holds] for a count that is the smaller site's.
func holdsAll(count int, text string) check {
	return func(answer string, size int) bool { return strings.Count(answer, text) == count*size }
}

// counts is [has] for a text with a number in it, which is the smaller site's.
func counts(format string, count int) check {
	return func(answer string, size int) bool { return strings.Contains(answer, fmt.Sprintf(format, count*size)) }
}

// features come in an order in which none spoils the answers of a later one.
var features = []feature{
	{"50,000 audit entries", []job{
		{byCLI("audit"), flat, holds(51, "\n")},
		{byHTTP("audit?limit=5000"), flat, holds(5000, `"action"`)},
		{byCLI("trace " + oldTrace), tenfold, has("node-00007")},
		{byCLI("audit verify"), tenfold, has("The chain is whole")},
	}},
	{"2,000 sessions", []job{
		{byHTTP("sessions"), tenfold, holds(200, `"updated"`)},
		{byTool("sessions_list", `{}`), tenfold, has("20 of 200 sessions")},
	}},
	{"A session of 5,000 turns", []job{
		{byHTTP("agents/main/sessions/long?turns=30"), flat, holds(30, `"type":"user"`)},
		{byTool("sessions_history", `{"sessionKey":"long"}`), flat, counts("Answer %d.", siteTurns)},
		{byChat("long", "/status"), flat, has("tokens in")},
	}},
	{"1,000 nodes", []job{
		{byCLI("nodes list"), tenfold, holdsAll(siteNodes, "node-0")},
		{byHTTP("nodes"), tenfold, holdsAll(siteNodes, "node-0")},
		{byTool("nodes", `{}`), flat, has("more nodes are not shown")},
		{byTool("nodes", `{"search":"node-00042"}`), tenfold, holds(1, "node node-0")},
		{byMCP("nodes", `{}`), tenfold, has("node node-00000")},
		{byCLI("nodes describe node-00042"), flat, has("soil")},
		{byHTTP("nodes/node-00042"), flat, has("soil")},
		{byMCP("nodes", `{"node":"node-00042"}`), flat, has("soil")},
		{byMCP("node_call", `{"node":"node-00042","command":"sensor.read","args":{"device":"temp"}}`), flat, has(`ok "node-00042"`)},
		{byChat("main", "/call node-00042 sensor.read device=temp"), flat, has("node-00042")},
		{byCLI("call --on greenhouse sensor.read device=temp"), tenfold, holdsAll(siteNodes, `"node-0`)},
		{byCLI("status"), tenfold, has("online, 0 halted")},
		{byHTTP("status"), flat, has(`"halted":0`)},
		{byChat("main", "/status"), flat, has("online, 0 halted")},
		{byCLI("doctor"), tenfold, has("Critical: 0.")},
		{byCLI("doctor shed"), flat, has("online")},
		{byCLI("nodes label node-00042 $NEW"), flat, has("node-00042")},
		{byCLI("nodes label --on greenhouse $NEW"), tenfold, holdsAll(siteNodes, "node-0")},
		{byCLI("halt node-00042"), flat, has("1 of 1 nodes confirmed")},
		{byCLI("halt --json"), tenfold, holdsAll(siteNodes, "node-0")},
		{byCLI("resume --json"), tenfold, holdsAll(siteNodes, "node-0")},
		{byLimitedCLI("halt --json"), tenfold, holdsAll(siteNodes, "node-0")},
		{byLimitedCLI("resume --json"), tenfold, holdsAll(siteNodes, "node-0")},
	}},
	{"100,000 events", []job{
		{byCLI("events"), flat, holds(100, "door.opened")},
		{byLimitedCLI("events"), flat, holds(100, "door.opened")},
		{byHTTP("events?limit=100"), flat, holds(100, "door.opened")},
		{byHTTP("events?limit=100&node=node-00000"), flat, holds(1, "smoke.seen")},
		{byHTTP("events?limit=100&name=smoke.*"), flat, holds(1, "smoke.seen")},
		{byMCP("history", `{"event":"*"}`), tenfold, has("smoke.seen")},
		{byCLI("events --limit 0 --json"), tenfold, holdsAll(siteEvents, "door.opened")},
	}},
	{"200,000 readings", []job{
		{byCLI("readings node-00001"), flat, has("21.5")},
		{byHTTP("nodes/node-00001/readings"), flat, has("21.5")},
		{byHTTP("nodes/node-00001/history?readings=temp&points=200"), tenfold, has(`"max":21.5`)},
		{byTool("history", `{"node":"node-00001","reading":"temp"}`), tenfold, has("21.5")},
		{byCLI("history node-00001 --csv"), tenfold, holdsAll(siteReadings, ",21.5,")},
	}},
	{"20 MB of notes", []job{
		{byCLI("memory search " + needle), flat, has("under the blue pot")},
		{byHTTP("memory/search?query=" + needle), flat, has("under the blue pot")},
		{byTool("memory_search", `{"query":"`+needle+`"}`), flat, has("under the blue pot")},
	}},
	{"1,000 skills", []job{
		{byCLI("skills list"), tenfold, holdsAll(siteSkills, "service-0")},
		{byCLI("skills info service-0042"), tenfold, has("service 42.")},
		{byChat("main", "/skills service 42"), tenfold, has("service 42.")},
		{byTool("skill", `{"name":"service-0042"}`), flat, has("Run the program")},
	}},
	{"A picture of 10 megapixels", []job{
		{byCLI("call lab camera.snap --out $DIR/$NEW.jpg"), tenfold, has("width")},
		{byTool("node_call", `{"node":"lab","command":"camera.snap"}`), tenfold, has("[picture]")},
		{byTool("read", `{"path":"view.jpg"}`), tenfold, has("[picture]")},
		{byCLI("doctor lab"), tenfold, has("online")}, // it decodes a frame, to find a camera whose pictures are damaged
	}},
	{"100 s of sound", []job{
		{byCLI("call lab voice.analyze file=@$DIR/tone.wav"), tenfold, has(`"medianHz": 200`)},
		{byCLI("voice analyze $DIR/tone.wav"), tenfold, has("200")},
	}},
	{"A file of 20 MB, and a folder of 200", []job{
		{byCLI("cp $DIR/large lab:box/$NEW --json"), tenfold, counts(":%d", siteFileSize)},
		{byCLI("cp lab:box/large $DIR/$NEW --json"), tenfold, counts(":%d", siteFileSize)},
		{byCLI("cp $DIR/many lab:box/$NEW --json"), tenfold, counts(`"files":%d`, siteFiles)},
		{byCLI("cp lab:box/many $DIR/$NEW --json"), tenfold, counts(`"files":%d`, siteFiles)},
	}},
	{"100,000 lines of log", []job{
		{byCLI("logs"), flat, holds(100, "\n")},
		{byCLI("logs --limit 0"), tenfold, holdsAll(siteLogLines, "an old line")},
	}},
	{"All of that", []job{
		{byCLI("disk"), tenfold, has("audit")},
		{byCLI("backup $DIR/backup.zip"), tenfold, has("backup.zip")},
		{byBrowser("node/node-00001", ".chart .line[d]"), tenfold, has("21.5")},
		{byBrowser("fleet", ".node-row"), flat, has("node-00000")},
	}},
}

// tenTimes does each job on a site and on one with ten times as much, in turns.
func tenTimes(l *lab) (rows []report.Row) {
	const smaller = "a tenth of it"
	manifest := realManifest(l)
	small, large := newSite(l, 1, manifest), newSite(l, 10, manifest)
	for _, f := range features {
		l.settle()
		for _, j := range f.jobs {
			var times [2][]time.Duration
			// The first round warms up. Quick jobs get more, since they are noisier.
			for began := time.Now(); len(times[0]) < rounds || len(times[0]) <= 25 && time.Since(began) < 200*time.Millisecond; {
				times[0], times[1] = append(times[0], j.time(small)), append(times[1], j.time(large))
			}
			rows = append(rows, report.Row{
				What: f.input + ": " + j.name, Unit: report.Seconds, Target: report.Target{Peer: smaller, Bound: j.growth, Relation: report.AtMost},
				Figures: []report.Figure{
					{Who: contender.Tendril, Value: report.Percentile(times[1][1:], 50)}, {Who: smaller, Value: report.Percentile(times[0][1:], 50)},
				},
			})
		}
	}
	return rows
}

func (j job) time(s *site) time.Duration {
	var answer string
	var err error
	took := timed(func() { answer, err = j.do(s) })
	if err != nil || !j.right(answer, s.size) {
		s.t.Fatalf("%s, at size %d, is wrong (%v): %.600s", j.name, s.size, err, answer)
	}
	return took
}
