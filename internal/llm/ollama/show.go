package ollama

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"tendril/internal/llm"
)

// DefaultWindow is used when neither the config nor the Modelfile names one.
// Ollama reserves memory for the whole window, so a model's trained one, often
// 128k or more, would not fit an ordinary machine.
const DefaultWindow = 8192

// lookupTimeout is for requests that load no model.
const lookupTimeout = 30 * time.Second

var errNoChat = errors.New("this model cannot chat; it may be an embedding model")

// show finds what a model can do, given the configured window or zero.
func (s server) show(ctx context.Context, name string, window int) (llm.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	shown, err := s.api.Show(ctx, &api.ShowRequest{Model: name})
	if err != nil {
		return llm.Info{}, err
	}
	// Where a server lists no capabilities, its refusals will tell.
	can := func(c model.Capability) bool {
		return len(shown.Capabilities) == 0 || slices.Contains(shown.Capabilities, c)
	}
	if !can(model.CapabilityCompletion) {
		return llm.Info{}, errNoChat
	}
	window = cmp.Or(window, modelfileWindow(shown.Parameters), DefaultWindow)
	architecture, _ := shown.ModelInfo["general.architecture"].(string)
	if trained, _ := shown.ModelInfo[architecture+".context_length"].(float64); trained >= 1 && trained < float64(window) {
		window = int(trained)
	}
	return llm.Info{Window: window, Tools: can(model.CapabilityTools), Vision: can(model.CapabilityVision)}, nil
}

func modelfileWindow(parameters string) int {
	for line := range strings.Lines(parameters) {
		if value, ok := strings.CutPrefix(line, "num_ctx "); ok {
			window, _ := strconv.ParseFloat(strings.TrimSpace(value), 64) // a million is shown as 1e+06
			return max(0, int(window))
		}
	}
	return 0
}

// loaded reports whether the model is in memory, or cannot be shown not to be.
func (c *client) loaded(ctx context.Context) bool {
	running, err := c.api.ListRunning(ctx)
	return err != nil || slices.ContainsFunc(running.Models, func(m api.ProcessModelResponse) bool {
		return model.ParseName(m.Name).EqualFold(model.ParseName(c.model))
	})
}
