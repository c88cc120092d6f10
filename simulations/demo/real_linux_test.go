//go:build real

package demo_test

import (
	"path/filepath"
	"testing"

	"tendril/internal/peers"
)

func TestRealOllamaIsStartedAndOutlivesNoKill(t *testing.T) {
	u := newUser(t, "PATH="+filepath.Dir(peers.Program(t, "ollama")),
		"OLLAMA_MODELS="+peers.File(t, "ollama-models"), "OLLAMA_NOPRUNE=1", "OLLAMA_NO_CLOUD=1")
	u.Argv = append(u.Argv, "--pull=")
	contains(t, u.start(), "Starting Ollama", "Model:    ollama/tendril-test")
	t.Log(u.shell(`tendril agent -m "Say hello."`).OK().Stdout)
	u.Kill()
	u.awaitNoProcesses() // the model's runner too
}
