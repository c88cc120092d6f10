package demo_test

import (
	"context"
	"fmt"
	"image/jpeg"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ollama/ollama/types/model"

	"tendril/hub/fleet"
	"tendril/internal/llm"
	"tendril/internal/llm/ollama/ollamatest"
	"tendril/simulations/demo"
	"tendril/simulations/rig"
)

// user is someone with a home folder, and no Ollama or key unless a test adds one.
type user struct {
	*rig.Process
	t    *testing.T
	home string
}

func newUser(t *testing.T, env ...string) *user {
	u := &user{t: t, home: t.TempDir()}
	t.Cleanup(u.awaitNoProcesses)
	u.Process = rig.NewProcess(t, append([]string{
		"HOME=" + u.home, "PATH=" + t.TempDir(), "OLLAMA_HOST=" + rig.FreeAddress(),
		"TENDRIL_LISTEN_HTTP=127.0.0.1:0", "TENDRIL_LISTEN_NODES=127.0.0.1:0",
	}, env...), rig.Program(t, "tendril-sim"), "demo")
	return u
}

// start returns what this run has printed, up to the end of the guide.
func (u *user) start() (printed string) {
	u.t.Helper()
	before := len(u.Log())
	u.Spawn()
	rig.Await(u.t, "the guide", func() bool {
		if !u.Alive() {
			u.t.Fatal("the demo has exited")
		}
		printed = u.Log()[before:]
		return strings.Contains(printed, "Ctrl-C stops the demo")
	})
	return printed
}

// shell runs a script in a second terminal, which has none of the demo's variables.
func (u *user) shell(script string) rig.Output {
	command := exec.Command("/bin/sh", "-ec", script)
	command.Dir, command.Env = u.home, []string{"HOME=" + u.home, "PATH=" + filepath.Dir(u.Argv[0]), "GORACE=atexit_sleep_ms=0"}
	return rig.Run(u.t, command)
}

func (u *user) wantOnline(names ...string) {
	u.t.Helper()
	var online []string
	for _, node := range rig.JSON[[]fleet.Node](u.shell("tendril nodes list --json")) {
		if node.Online {
			online = append(online, node.Name)
		}
	}
	if !slices.Equal(online, names) {
		u.t.Fatalf("%v are online; want %v", online, names)
	}
}

// processes lists those whose environment holds the user's home and all of words.
func (u *user) processes(words ...string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		env := rig.Read(path)
		if !slices.ContainsFunc(append(words, "HOME="+u.home+"\x00"), func(word string) bool { return !strings.Contains(env, word) }) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (u *user) awaitNoProcesses() {
	// A test's own context has ended by the time of its cleanup.
	rig.Check(u.t, rig.Standalone(context.Background(), func(t rig.T) {
		rig.Await(t, "the demo's children to end", func() bool { return len(u.processes()) == 0 })
	}))
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

var (
	// Left out are the lines that never end, and the one that would use a real camera.
	pasteable = regexp.MustCompile(`(?m)^  (cd|export|\S*tendril) .*$`)
	leftOut   = regexp.MustCompile(`--follow|camera\.jpg`)
	joinLine  = regexp.MustCompile(`tendril-edge join \S+`)
)

func TestTheGuideWorksAsPrinted(t *testing.T) {
	u := newUser(t)
	guide := u.start()
	contains(t, guide, "Model:    none", "OPENAI_API_KEY")
	u.shell(strings.Join(slices.DeleteFunc(pasteable.FindAllString(guide, -1), leftOut.MatchString), "\n")).Exits(0, "porch", "temp.value")
	if _, err := jpeg.Decode(strings.NewReader(rig.Read(filepath.Join(u.home, "greenhouse.jpg")))); err != nil {
		t.Errorf("the picture: %v", err)
	}
	u.shell(joinLine.FindString(guide) + " --name second").OK()
	u.shell("tendril agent -m hello").Exits(1, "no model")

	u.shell("tendril call porch output.set device=door value=1").OK()
	rig.Await(t, "the siren", func() bool {
		return strings.Contains(u.shell("tendril call porch sensor.read device=siren --json").Stdout, `"value":1`)
	})
	u.CLI("demo").Exits(1, "already running")
	u.Stop()
	if left := u.processes(); len(left) > 0 {
		t.Errorf("processes %v outlived the demo", left)
	}
}

func TestItRunsAgainAfterAKillAndARevoke(t *testing.T) {
	u := newUser(t)
	other := rig.NewEdge(t, "other", t.TempDir(), "")
	other.CLI(append(strings.Fields(joinLine.FindString(u.start()))[1:], "--name", other.Name)...).OK()
	u.shell("tendril nodes revoke greenhouse; tendril halt porch").OK()
	u.Kill()
	u.awaitNoProcesses()

	rig.Write(t, filepath.Join(u.home, ".tendril/demo/porch/edge.yaml"), "labels: [edited]")
	u.start()
	u.wantOnline("greenhouse", "porch", "this-machine")
	u.shell("tendril nodes list --on edited").Exits(0, "porch")

	other.Spawn()
	other.AwaitLog("connected to the hub") // at the port of the first run
}

func TestItJoinsARunningHubAndLeavesItRunning(t *testing.T) {
	const config = "providers: [{id: mine, api: openai, url: 'http://127.0.0.1:1'}]\nagents: [{id: main, model: mine/own}]"
	hub := rig.StartHub(t, config)
	hub.StartEdge("greenhouse", "")
	u := newUser(t, "TENDRIL_HOME="+hub.Home)
	for range 2 {
		guide := u.start()
		contains(t, guide, "there already", "mine/own", "call greenhouse-2 ")
		u.shell(strings.Join(pasteable.FindAllString(guide, 3), "\n")).Exits(0, "greenhouse-2")
		u.Stop()
		hub.AwaitOnline("greenhouse-2", false)
	}
	if !hub.Node("greenhouse").Online || rig.Read(filepath.Join(hub.Home, "tendril.yaml")) != config {
		t.Error("the demo has disturbed the user's own node or config")
	}
}

func TestAChildsDeathShowsItsLog(t *testing.T) {
	u := newUser(t, "OPENAI_API_KEY=secret", "OPENAI_BASE_URL=http://127.0.0.1:1")
	contains(t, u.start(), "Model:    openai/")
	if leaked := u.processes("TENDRIL_EDGE_HOME", "secret"); len(leaked) > 0 {
		t.Errorf("the nodes %v were given the key", leaked)
	}
	u.shell(fmt.Sprint("kill -9 ", u.processes("demo/porch")[0])).OK()
	u.AwaitLog("porch has stopped (signal: killed)")
	contains(t, u.Log(), "connected to the hub")
	u.shell("tendril call greenhouse sensor.read device=temp").OK()
	u.Stop()

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	defer taken.Close()
	u.Env = append(u.Env, "TENDRIL_LISTEN_HTTP="+taken.Addr().String())
	u.CLI("demo").Exits(1, "hub has stopped", "address already in use")
}

// emptyOllama has no model until a pull has got "success" from endings.
func emptyOllama(t *testing.T, endings <-chan string) (url string) {
	pulled := make(chan struct{})
	before, after := ollamatest.Library(), ollamatest.Library(ollamatest.Model{
		Name: demo.DefaultModel, Trained: 8192, Capabilities: []model.Capability{model.CapabilityCompletion, model.CapabilityTools},
	})
	after.Handle("POST /api/chat", ollamatest.Chat(func(context.Context, llm.Request) (llm.Reply, error) {
		return llm.Reply{Text: "from the pulled model"}, nil
	}))
	before.HandleFunc("POST /api/pull", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"status":"pulling abc","total":2000000000,"completed":500000000}`)
		w.(http.Flusher).Flush()
		select {
		case ending := <-endings:
			if strings.Contains(ending, "success") {
				close(pulled)
			}
			fmt.Fprintln(w, ending)
		case <-t.Context().Done():
		}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-pulled:
			after.ServeHTTP(w, r)
		default:
			before.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestItPullsAModelWhileTheRestWorks(t *testing.T) {
	endings := make(chan string, 1)
	u := newUser(t, "OLLAMA_HOST="+emptyOllama(t, endings))
	endings <- `{"error":"the registry is out of reach"}`
	u.start()
	u.AwaitLog("the registry is out of reach")
	contains(t, u.Log(), "25% of 2.0 GB", "ollama pull "+demo.DefaultModel)
	u.wantOnline("greenhouse", "porch", "this-machine")
	u.Stop()

	contains(t, u.start(), "being downloaded")
	u.shell("tendril call greenhouse output.set device=fan value=on").OK()
	u.shell("tendril agent -m hello").Exits(1, "no model")
	endings <- `{"status":"success"}`
	u.AwaitLog("is ready")
	u.shell("tendril agent -m hello").Exits(0, "from the pulled model")
}

func TestAnOllamaThatWillNotStartIsNotFatal(t *testing.T) {
	bin := t.TempDir()
	rig.Check(t, os.WriteFile(filepath.Join(bin, "ollama"), []byte("#!/bin/sh\necho no GPU today\nexit 3\n"), 0o700))
	contains(t, newUser(t, "PATH="+bin).start(), "ollama has stopped (exit status 3)", "no GPU today", "Model:    none")
}
