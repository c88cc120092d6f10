package providers

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/ollama/ollama/envconfig"

	"tendril/internal/llm"
	"tendril/internal/llm/ollama"
	"tendril/internal/llm/openai"
)

// discoverTimeout keeps an Ollama that hangs from holding up a start for long.
const discoverTimeout = 3 * time.Second

// Found is a model that is at hand without any config.
type Found struct {
	Provider llm.Provider
	Model    string
}

// Discover looks for a running Ollama with a chat model, at OLLAMA_HOST or its
// default, and then for OPENAI_API_KEY. The key is not tried out.
func Discover(ctx context.Context) (Found, bool) {
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	url := envconfig.ConnectableHost().String()
	if models, err := ollama.Installed(ctx, url); err == nil && len(models) > 0 {
		// Of equals this takes the first, which is the newest.
		best := slices.MaxFunc(models, func(a, b ollama.ModelSummary) int { return merit(a.Info) - merit(b.Info) })
		return Found{llm.Provider{ID: "ollama", API: "ollama", URL: url}, best.Name}, true
	}
	if key := os.Getenv("OPENAI_API_KEY"); key != "" {
		provider := llm.Provider{ID: "openai", API: "openai", URL: cmp.Or(os.Getenv("OPENAI_BASE_URL"), openai.DefaultURL), Keys: []string{key}}
		return Found{provider, cmp.Or(os.Getenv("OPENAI_MODEL"), "gpt-5.1")}, true
	}
	return Found{}, false
}

// merit puts tools above vision: without them a model reaches no device at all.
func merit(info llm.Info) (score int) {
	if info.Tools {
		score += 2
	}
	if info.Vision {
		score++
	}
	return score
}
