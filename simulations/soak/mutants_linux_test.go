//go:build mutants

package soak_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

func TestTheSoakCatchesEachMutant(t *testing.T) {
	for _, m := range mutations {
		t.Run(m.guarantee, func(t *testing.T) {
			t.Parallel()
			duration := "20s"
			if m.guarantee == "growth" {
				duration = "14m"
			}
			output, last, code := soak(t, []string{"TENDRIL_BIN=" + m.build(t)}, "--duration", duration, "--nodes", "20", "--seed", "1")
			_, finding, found := strings.Cut(output, m.guarantee+" BROKEN\n")
			if code != 1 || !found {
				t.Fatalf("%s, and the exit code is %d:\n%s", m.effect, code, output)
			}
			_, breach, _ := strings.Cut(finding, "BROKEN: ")
			breach, _, _ = strings.Cut(breach, "\n")
			t.Logf("%s, so %s\n%s", m.effect, breach, last)
		})
	}
}

// build returns a folder with the mutant and the other programs. The source stays as it is.
func (m mutation) build(t *testing.T) string {
	dir := t.TempDir()
	path, mutated := m.apply(t)
	standIn, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{path: standIn}})
	rig.Check(t, err)
	rig.Write(t, standIn, mutated)
	rig.Write(t, overlay, string(replacements))
	if output, err := exec.Command("go", "build", "-overlay", overlay, "-o", dir, "tendril/cmd/"+m.program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, program := range []string{"tendril", "tendril-edge", "tendril-sim"} {
		if program != m.program {
			rig.Check(t, os.Symlink(rig.Program(t, program), filepath.Join(dir, program)))
		}
	}
	return dir
}
