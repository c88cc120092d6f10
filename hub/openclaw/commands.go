package openclaw

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"tendril/nodeproto"
)

type runArgs struct {
	Command   []string `json:"command" jsonschema:"the program and its arguments"`
	TimeoutMs int      `json:"timeoutMs,omitempty" jsonschema:"kill it after this long: 30000 by default, 600000 at most"`
}

// catalogue holds the commands whose effect is known.
var catalogue = []*nodeproto.Spec{
	nodeproto.CameraList, nodeproto.CameraSnap, nodeproto.CameraClip, nodeproto.ScreenSnapshot, nodeproto.ScreenRecord,
	nodeproto.DeviceInfo, nodeproto.DeviceStatus, nodeproto.SystemWhich, nodeproto.SystemNotify, nodeproto.LocationGet, nodeproto.CanvasHide,
	// A stock node takes no standard input.
	nodeproto.Declare[runArgs](&nodeproto.Spec{
		Name: nodeproto.SystemRun.Name, Tier: nodeproto.High, Changes: true, TimeoutMs: nodeproto.SystemRun.TimeoutMs,
		Summary: "Run a program, with no shell and no sandbox",
	}),

	read("camera.ptz.status", "Say where a camera points: {deviceId}"),
	read("device.apps", "List the installed apps: {query?, limit?}"),
	read("device.health", "Report memory, battery and power"),
	read("device.permissions", "List what the app has been allowed"),
	read("mobile.ui.observe", "List the controls on the screen"),
	read("motion.activity", "Say whether the holder is still, walking or driving"),
	read("motion.pedometer", "Count steps"),
	read("ollama.models", "List the local models"),
	read("ollama.chat", "Ask a local model: {model, prompt, maxTokens?}"),

	private("calendar.events", "List calendar entries"),
	private("callLog.search", "Search the call log"),
	private("contacts.search", "Search the contacts"),
	private("health.summary", "Sum up the holder's health data"),
	private(listNotifications, "List the notifications"),
	private("photos.latest", "Fetch the latest photo"),
	private("reminders.list", "List reminders"),
	private("sms.search", "Search text messages"),

	change("calendar.add", "Add a calendar entry"),
	change("camera.ptz.control", "Turn or zoom a camera: {deviceId, operation, target?, delta?}"),
	change("canvas.navigate", "Show another page on the canvas"),
	change("canvas.present", "Show a page on the canvas"),
	change("contacts.add", "Add a contact"),
	change("mobile.ui.act", "Tap, swipe or type: {snapshotId, action}"),
	change("notifications.actions", "Open, dismiss or answer a notification"),
	change("reminders.add", "Add a reminder"),
	change("sms.send", "Send a text message: {to, message}"),
	change("talk.ptt.cancel", "Stop recording speech and discard it"),
	change("talk.ptt.once", "Record one utterance"),
	change("talk.ptt.start", "Start recording speech"),
	change("talk.ptt.stop", "Stop recording speech"),
}

// reserved are commands that reach files, programs, logins or the node's own policy,
// and so could do what the guard forbids. Any other that starts with the same word
// and is not in the catalogue counts as one.
var reserved = []string{
	"agent.cli.claude.run.v1", "browser.proxy", "browser.proxy.upload.v1", "computer.act", "desktop.stream", "dir.fetch", "dir.list",
	"file.create", "file.fetch", "file.stat", "file.write", "fs.listDir", "mcp.tools.call.v1", "openclaw.sessions.list.v1",
	"openclaw.sessions.read.v1", "system.execApprovals.get", "system.execApprovals.set", "system.run.prepare", "terminal.upload",
	"worker.launch.v1", "workspace.memory", "workspace.skills",
}

// open declares a command whose arguments only the node can check.
func open(name, summary string, tier nodeproto.Tier, changes bool) *nodeproto.Spec {
	return &nodeproto.Spec{Name: name, Summary: summary, Tier: tier, Changes: changes, TimeoutMs: 120_000, Args: json.RawMessage(`{"type":"object"}`)}
}

func read(name, summary string) *nodeproto.Spec { return open(name, summary, nodeproto.Low, false) }
func private(name, summary string) *nodeproto.Spec {
	return open(name, summary, nodeproto.Medium, false)
}
func change(name, summary string) *nodeproto.Spec { return open(name, summary, nodeproto.Medium, true) }

// Commands lists the commands that stock nodes are known to declare.
func Commands() []string {
	names := slices.Clone(reserved)
	for _, spec := range catalogue {
		names = append(names, spec.Name)
	}
	return names
}

// describe returns the spec of a command, and whether it takes a rule to offer it.
func describe(name string) (spec *nodeproto.Spec, isReserved bool) {
	if i := slices.IndexFunc(catalogue, func(s *nodeproto.Spec) bool { return s.Name == name }); i >= 0 {
		return catalogue[i], false
	}
	words := strings.Split(strings.ToLower(name), ".")
	isReserved = slices.Contains(words, "terminal") || slices.ContainsFunc(reserved, func(r string) bool { return strings.HasPrefix(r, words[0]+".") })
	return open(name, "An OpenClaw command whose effect the hub does not know", nodeproto.High, true), isReserved
}

// paramsOf turns checked arguments into what a stock node expects.
func paramsOf(action nodeproto.Action) ([]byte, error) {
	params := maps.Clone(action.Args)
	for name := range params {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "approv") || lower == "systemrunplan" {
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "the argument %.40q would claim an approval on the node, which no caller may do", name)
		}
	}
	switch action.Name {
	case nodeproto.SystemRun.Name:
		// Left to itself, the node would let a program run for ever.
		limit, _ := params["timeoutMs"].(float64)
		if limit < 0 || limit > 600_000 {
			return nil, nodeproto.Refuse(nodeproto.CodeBadArgs, "timeoutMs must be from 1 to 600000")
		}
		params["timeoutMs"] = cmp.Or(limit, 30_000)
	case nodeproto.CameraClip.Name, nodeproto.ScreenRecord.Name:
		params["includeAudio"] = false // a phone's default is true, which is not low tier
	}
	if device, ok := params["device"]; ok && strings.HasPrefix(action.Name, "camera.") {
		delete(params, "device")
		params["deviceId"] = device
	}
	return nodeproto.Marshal(params)
}
