package ollama

import (
	"context"
	"errors"

	"github.com/ollama/ollama/api"

	"tendril/internal/llm"
	"tendril/internal/llm/endpoint"
)

// ModelSummary is an installed model that can chat.
type ModelSummary struct {
	Name string
	// Size is in bytes, on disk.
	Size int64
	// Info is what Describe gives when the config sets no window.
	Info llm.Info
}

// Installed lists the chat models of the Ollama at url, newest first. One that
// Ollama itself cannot read is left out, so that it does not hide the rest.
func Installed(ctx context.Context, url string) ([]ModelSummary, error) {
	s, err := connect(llm.Provider{URL: url})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	list, err := s.api.List(ctx)
	if err != nil {
		return nil, s.endpoint.Explain(ctx, "Ollama", err)
	}
	var models []ModelSummary
	for _, m := range list.Models {
		info, err := s.show(ctx, m.Name, 0)
		if _, refused := errors.AsType[*endpoint.Refusal](err); refused || errors.Is(err, errNoChat) {
			continue
		} else if err != nil {
			return nil, s.endpoint.Explain(ctx, m.Name, err)
		}
		models = append(models, ModelSummary{Name: m.Name, Size: m.Size, Info: info})
	}
	return models, nil
}

// Pull has the Ollama at url download a model. progress, which may be nil, gets
// each step; done and total are bytes of the current file, or zero between files.
func Pull(ctx context.Context, url, model string, progress func(status string, done, total int64)) error {
	s, err := connect(llm.Provider{URL: url})
	if err != nil {
		return err
	}
	succeeded := false
	err = s.api.Pull(ctx, &api.PullRequest{Model: model}, func(step api.ProgressResponse) error {
		succeeded = step.Status == "success"
		if progress != nil {
			progress(step.Status, step.Completed, step.Total)
		}
		return nil
	})
	if err == nil && !succeeded {
		err = endpoint.ErrCut
	}
	return s.endpoint.Explain(ctx, "pull "+model, err)
}
