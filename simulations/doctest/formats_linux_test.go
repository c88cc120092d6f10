//go:build real

package doctest

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tendril/hub/farm/report"
	"tendril/internal/peers"
	"tendril/simulations/rig"
)

// elsewhere says what becomes of the blocks that this test does not load.
var elsewhere = map[string]string{
	"docs/dashboard.md nginx":         "simulations/webtest and simulations/networktest give it to nginx",
	"docs/networks.md nginx":          "simulations/networktest gives it to nginx",
	"docs/channels/websocket.md text": "hub/channels/socket plays it",
	"docs/skills.md markdown":         "that page's examples install it",
	"docs/live.md js":                 "it is not run; simulations/livetest calls the same function",
}

// TestRealOtherExamplesLoad gives each block that is neither shell nor plain YAML to what reads its kind.
func TestRealOtherExamplesLoad(t *testing.T) {
	t.Parallel()
	for _, p := range manual(t) {
		for _, block := range p.blocks {
			switch block.language {
			case "", "sh":
			case "yaml":
				if strings.Contains(block.text, needsOpenCV) {
					node := rig.NewEdge(t, "lab", t.TempDir(), block.text)
					node.Argv[0] = rig.Program(t, filepath.Join("opencv", "tendril-edge"))
					mustBeQuiet(t, block, node.Command("validate"))
				}
			case "nats":
				file := filepath.Join(saved(t, "nats.conf", block.text), "nats.conf")
				mustBeQuiet(t, block, exec.Command(rig.Program(t, "tendril-sim"), "nats-server", "-t", "-c", file))
			case "ini":
				unit := strings.ReplaceAll(rig.Read(root+"/firmware-tools/packaging/tendril.service"), "/usr/bin/tendril", rig.Program(t, "tendril"))
				file := filepath.Join(saved(t, "tendril.service", unit+"\n"+block.text), "tendril.service")
				mustBeQuiet(t, block, exec.Command(peers.Program(t, "systemd-analyze"), "verify", file))
			case "json":
				decoder := json.NewDecoder(strings.NewReader(block.text))
				decoder.DisallowUnknownFields()
				if err := decoder.Decode(new(report.Result)); err != nil {
					t.Errorf("%v: as a farm's result: %v", block, err)
				}
			default:
				if elsewhere[block.page+" "+block.language] == "" {
					t.Errorf("%v: no test reads this %s", block, block.language)
				}
			}
		}
	}
}

// mustBeQuiet looks at standard error too, since systemd only warns of a key that it does not know.
func mustBeQuiet(t *testing.T, block piece, check *exec.Cmd) {
	t.Helper()
	if output := rig.Run(t, check); output.Code != 0 || output.Stderr != "" {
		t.Errorf("%v: exit code %d: %s", block, output.Code, output.Stderr)
	}
}
