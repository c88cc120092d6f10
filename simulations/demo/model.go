package demo

import (
	"context"
	"maps"
	"os/exec"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/ollama/ollama/envconfig"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/internal/cli"
	"tendril/internal/llm/ollama"
	"tendril/internal/llm/providers"
)

// DefaultModel calls tools and sees pictures in about 3 GB. It does not think
// before it answers, which on a machine with no GPU would take minutes.
const DefaultModel = "qwen3-vl:4b-instruct"

const (
	answerWithin  = 3 * time.Second
	progressEvery = 5 * time.Second
)

// model is how free-form chat stands. The hub finds its model by itself; the
// demo only sees to it that there is one to find.
type model struct {
	// Name is empty if there is none. Note says what is left to do.
	Name, Note string
	toPull     bool
}

func ollamaURL() string { return envconfig.ConnectableHost().String() }

func (d *demo) findModel(ctx context.Context) model {
	status, _ := client.Do(ctx, d.hub, api.GetStatus, api.None{})
	for _, agent := range slices.Sorted(maps.Keys(status.Models)) {
		if name := status.Models[agent]; name != "" {
			return model{Name: name}
		}
	}
	installed, running := d.reachOllama(ctx)
	found, ok := providers.Discover(ctx)
	name := found.Provider.ID + "/" + found.Model
	hasTools := slices.ContainsFunc(installed, func(m ollama.ModelSummary) bool { return m.Info.Tools })
	switch {
	case ok && (hasTools || found.Provider.API != "ollama"):
		return model{Name: name}
	case running && d.Pull != "" && ok:
		return model{Name: "ollama/" + d.Pull, toPull: true, Note: "Wait for its download before you chat, or the hub settles on " + found.Model + ", which cannot use devices."}
	case running && d.Pull != "":
		return model{Name: "ollama/" + d.Pull, toPull: true, Note: "It is being downloaded. All but free-form chat works meanwhile."}
	case ok:
		return model{Name: name, Note: "It cannot use devices; `ollama pull " + DefaultModel + "` gets one that can."}
	case running:
		return model{Note: "For free-form chat, run `ollama pull " + DefaultModel + "`."}
	}
	return model{Note: "For free-form chat, install Ollama (ollama.com) and run the demo again, or run it with OPENAI_API_KEY set."}
}

// reachOllama lists Ollama's models, having started it if it is only installed.
func (d *demo) reachOllama(ctx context.Context) (installed []ollama.ModelSummary, running bool) {
	answers := func() bool {
		ctx, cancel := context.WithTimeout(ctx, answerWithin)
		defer cancel()
		var err error
		installed, err = ollama.Installed(ctx, ollamaURL())
		return err == nil
	}
	if answers() {
		return installed, true
	}
	program, err := exec.LookPath("ollama")
	if err != nil {
		return nil, false
	}
	cli.Notef("Starting Ollama.")
	process, err := d.start("ollama", withoutSecrets(), program, "serve")
	if err == nil {
		if err = process.await(ctx, answers); err != nil {
			process.stop()
			d.children = d.children[:len(d.children)-1] // so that its death is reported once
		}
	}
	if err != nil && ctx.Err() == nil {
		cli.Notef("%v", err)
	}
	return installed, err == nil
}

// pull prints its progress as whole lines, which suit a log as well as a terminal.
func (d *demo) pull(ctx context.Context) {
	var shown time.Time
	err := ollama.Pull(ctx, ollamaURL(), d.Pull, func(_ string, done, total int64) {
		if total > 0 && time.Since(shown) >= progressEvery {
			shown = time.Now()
			cli.Notef("Downloading %s: %d%% of %s", d.Pull, 100*done/total, humanize.Bytes(uint64(total)))
		}
	})
	if err == nil {
		cli.Printf("%s is ready: free-form chat works now.", d.Pull)
	} else if ctx.Err() == nil {
		cli.Notef("%v\nAll but free-form chat works. For that, run `ollama pull %s`, or run the demo with OPENAI_API_KEY set.", err, d.Pull)
	}
}
