package nodeproto

// The standard commands. Where OpenClaw has the same command, the name and the
// arguments are its own, so that existing skills keep working.
var (
	SensorRead = Declare[DeviceArgs](&Spec{Name: "sensor.read", Tier: Low,
		Summary: "Read a device's current values"})
	OutputSet = Declare[OutputSetArgs](&Spec{Name: "output.set", Tier: Medium, Changes: true,
		Summary: "Set an output, such as a relay, fan or light"})
	CameraList = Declare[NoArgs](&Spec{Name: "camera.list", Tier: Low,
		Summary: "List the cameras"})
	CameraSnap = Declare[CameraSnapArgs](&Spec{Name: "camera.snap", Tier: Low,
		Summary: "Take a picture"})
	CameraClip = Declare[CameraClipArgs](&Spec{Name: "camera.clip", Tier: Low, Like: "camera.snap", TimeoutMs: 180_000,
		Summary: "Record a short video, without sound"})
	CameraLive = Declare[CameraArgs](&Spec{Name: "camera.live", Tier: Low, Like: "camera.snap", Piped: true, TimeoutMs: 3_600_000,
		Summary: "Show the camera live in the dashboard"})
	ScreenSnapshot = Declare[ScreenSnapshotArgs](&Spec{Name: "screen.snapshot", Tier: Low,
		Summary: "Take a picture of the screen"})
	ScreenRecord = Declare[ScreenRecordArgs](&Spec{Name: "screen.record", Tier: Low, Like: "screen.snapshot", TimeoutMs: 180_000,
		Summary: "Record a short video of the screen, without sound"})
	ScreenLive = Declare[ScreenArgs](&Spec{Name: "screen.live", Tier: Low, Like: "screen.snapshot", Piped: true, TimeoutMs: 3_600_000,
		Summary: "Show the screen live in the dashboard"})
	DeviceInfo = Declare[NoArgs](&Spec{Name: "device.info", Tier: Low,
		Summary: "Name the machine and its operating system"})
	DeviceStatus = Declare[NoArgs](&Spec{Name: "device.status", Tier: Low,
		Summary: "Report uptime, load, memory and storage"})
	SystemWhich = Declare[SystemWhichArgs](&Spec{Name: "system.which", Tier: Low,
		Summary: "Find programs on the PATH"})
	SystemNotify = Declare[SystemNotifyArgs](&Spec{Name: "system.notify", Tier: Medium, Changes: true,
		Summary: "Show a notification on the machine's desktop"})
	SystemRun = Declare[SystemRunArgs](&Spec{Name: "system.run", Tier: High, Changes: true, TimeoutMs: 630_000,
		Summary: "Run a program, with no shell"})
	ReflexList = Declare[NoArgs](&Spec{Name: "reflex.list", Tier: Low,
		Summary: "List the reflexes and how each stands"})
	ReflexCheck = Declare[ReflexArgs](&Spec{Name: "reflex.check", Tier: Low,
		Summary: "Say whether the node would accept a reflex"})
	ReflexAdd = Declare[ReflexArgs](&Spec{Name: "reflex.add", Tier: Medium, Changes: true, Lasting: true,
		Summary: "Install a reflex, or replace a pushed one with the same id"})
	ReflexRemove = Declare[ReflexRemoveArgs](&Spec{Name: "reflex.remove", Tier: Medium, Changes: true, Lasting: true,
		Summary: "Remove a pushed reflex"})
)

// Standard lists the standard commands.
func Standard() []*Spec {
	return []*Spec{
		SensorRead, OutputSet, CameraList, CameraSnap, CameraClip, CameraLive, ScreenSnapshot, ScreenRecord, ScreenLive,
		DeviceInfo, DeviceStatus, SystemWhich, SystemNotify, SystemRun,
		ReflexList, ReflexCheck, ReflexAdd, ReflexRemove,
		AudioRecord, LocationGet, CanvasPresent, CanvasEval, CanvasSnapshot, CanvasHide,
	}
}

// NoArgs are the arguments of a command that takes none.
type NoArgs struct{}

// DeviceArgs choose one of a node's devices.
type DeviceArgs struct {
	Device string `json:"device,omitempty" jsonschema:"the device's id; may be left out where only one fits"`
}

// OutputSetArgs are the arguments of [OutputSet].
type OutputSetArgs struct {
	DeviceArgs
	Value Level    `json:"value" jsonschema:"the level: a number, or on or off"`
	For   Duration `json:"for,omitempty" jsonschema:"return to the safe level after this long, such as 500ms or 10m"`
}

// CameraArgs choose a camera, and are the arguments of [CameraLive].
type CameraArgs struct {
	DeviceArgs
	Facing string `json:"facing,omitempty" jsonschema:"on a phone, front or back"`
}

// CameraSnapArgs are the arguments of [CameraSnap].
type CameraSnapArgs struct {
	CameraArgs
	MaxWidth int     `json:"maxWidth,omitempty" jsonschema:"scale down to this many pixels across"`
	Quality  float64 `json:"quality,omitempty" jsonschema:"JPEG quality, from 0 to 1"`
	DelayMs  int     `json:"delayMs,omitempty" jsonschema:"wait this long first, 10000 at most"`
}

// ClipArgs are common to [CameraClip] and [ScreenRecord].
type ClipArgs struct {
	DurationMs   int    `json:"durationMs,omitempty" jsonschema:"how long: 3000 by default, 60000 at most"`
	Format       string `json:"format,omitempty" jsonschema:"mp4, the only one"`
	IncludeAudio bool   `json:"includeAudio,omitempty" jsonschema:"has no effect: sound is never recorded"`
}

// CameraClipArgs are the arguments of [CameraClip].
type CameraClipArgs struct {
	CameraArgs
	ClipArgs
}

// ScreenArgs choose a screen, and are the arguments of [ScreenLive].
type ScreenArgs struct {
	DeviceArgs
	ScreenIndex int `json:"screenIndex,omitempty" jsonschema:"0, the only one: each screen is a device"`
}

// ScreenSnapshotArgs are the arguments of [ScreenSnapshot].
type ScreenSnapshotArgs struct {
	ScreenArgs
	MaxWidth int     `json:"maxWidth,omitempty" jsonschema:"scale down to this many pixels across"`
	Quality  float64 `json:"quality,omitempty" jsonschema:"JPEG quality, from 0 to 1"`
	Format   string  `json:"format,omitempty" jsonschema:"jpeg (the default) or png"`
}

// ScreenRecordArgs are the arguments of [ScreenRecord].
type ScreenRecordArgs struct {
	ScreenArgs
	ClipArgs
	FPS float64 `json:"fps,omitempty" jsonschema:"frames a second: 10 by default, 30 at most"`
}

// SystemWhichArgs are the arguments of [SystemWhich].
type SystemWhichArgs struct {
	Bins []string `json:"bins" jsonschema:"names of programs"`
}

// SystemNotifyArgs are the arguments of [SystemNotify].
type SystemNotifyArgs struct {
	Title string `json:"title,omitempty" jsonschema:"the heading"`
	Body  string `json:"body" jsonschema:"the text"`
}

// SystemRunArgs are the arguments of [SystemRun]. There is no way to set the
// environment or the folder: either could change what an allowed line does.
type SystemRunArgs struct {
	Command   []string `json:"command" jsonschema:"the program and its arguments"`
	Stdin     *Blob    `json:"stdin,omitempty" jsonschema:"a file for its standard input"`
	TimeoutMs int      `json:"timeoutMs,omitempty" jsonschema:"kill it after this long: 30000 by default, 600000 at most"`
}

// ReflexArgs are the arguments of [ReflexCheck] and [ReflexAdd].
type ReflexArgs struct {
	Reflex ReflexSpec `json:"reflex"`
}

// ReflexRemoveArgs are the arguments of [ReflexRemove].
type ReflexRemoveArgs struct {
	ID string `json:"id"`
}

// ReflexStatus is one item of what [ReflexList] returns.
type ReflexStatus struct {
	ReflexSpec
	// Pushed is false for a reflex in the node's own file, which no message can change.
	Pushed bool `json:"pushed"`
	// Status is idle, waiting, active, unconfirmed, unavailable, stopped, pending or invalid.
	Status string `json:"status"`
	// Problem says why a reflex is pending or invalid.
	Problem string `json:"problem,omitempty"`
}
