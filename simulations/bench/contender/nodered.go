package contender

import (
	_ "embed"
	"net"
	"path/filepath"
	"strings"

	"tendril/simulations/rig"
)

// The topics of Node-RED's two flows. Each takes a temperature, and answers with
// the level for a fan. The timed one adds a space and the nanoseconds that the rule
// took inside the process.
const (
	PlainTemperature = "plain/temperature"
	TimedTemperature = "timed/temperature"
	FanLevels        = "+/fan"
)

//go:embed flows.json
var flows string

const nodeREDSettings = `module.exports = {
	uiHost: "127.0.0.1", uiPort: 0, httpAdminRoot: false, credentialSecret: false,
	functionGlobalContext: {clock: process.hrtime.bigint},
}`

// StartNodeRED returns once its flows are connected to b.
func StartNodeRED(t rig.T, b *Broker) {
	dir := t.TempDir()
	host, port, _ := net.SplitHostPort(b.address)
	rig.Write(t, filepath.Join(dir, "settings.js"), nodeREDSettings)
	rig.Write(t, filepath.Join(dir, "flows.json"), flows)
	env := []string{"BROKER_HOST=" + host, "BROKER_PORT=" + port}
	process := rig.NewProcess(t, env, find(t, "node-red"), "--no-telemetry", "--userDir", dir, "flows.json")
	newProgram(t, NodeRED, process, func() bool {
		log := b.process.Log() // which has a line for each subscription
		return strings.Contains(log, PlainTemperature) && strings.Contains(log, TimedTemperature)
	}).Start()
}
