package nodeproto

// The commands that only phones offer so far.
var (
	AudioRecord = Declare[AudioRecordArgs](&Spec{Name: "audio.record", Tier: Medium, TimeoutMs: 180_000,
		Summary: "Record sound from the microphone"})
	LocationGet = Declare[LocationArgs](&Spec{Name: "location.get", Tier: Medium, TimeoutMs: 75_000,
		Summary: "Say where the device is"})
	CanvasPresent = Declare[CanvasPresentArgs](&Spec{Name: "canvas.present", Tier: Medium, Changes: true,
		Summary: "Show a page of HTML on the screen, cut off from the network"})
	CanvasEval = Declare[CanvasEvalArgs](&Spec{Name: "canvas.eval", Tier: Medium, Changes: true,
		Summary: "Run JavaScript in the page that is shown, and return its value"})
	CanvasSnapshot = Declare[CanvasSnapshotArgs](&Spec{Name: "canvas.snapshot", Tier: Low,
		Summary: "Take a picture of the page that is shown"})
	CanvasHide = Declare[NoArgs](&Spec{Name: "canvas.hide", Tier: Low, Changes: true,
		Summary: "Close the page that is shown"})
)

// AudioRecordArgs are the arguments of [AudioRecord].
type AudioRecordArgs struct {
	DeviceArgs
	DurationMs int `json:"durationMs,omitempty" jsonschema:"how long: 3000 by default, 60000 at most"`
}

// LocationArgs are the arguments of [LocationGet].
type LocationArgs struct {
	DesiredAccuracy string `json:"desiredAccuracy,omitempty" jsonschema:"coarse, balanced (the default) or precise"`
	MaxAgeMs        int    `json:"maxAgeMs,omitempty" jsonschema:"accept a fix this old: 0 by default"`
	TimeoutMs       int    `json:"timeoutMs,omitempty" jsonschema:"wait this long for a fix: 10000 by default, 60000 at most"`
}

// CanvasPresentArgs are the arguments of [CanvasPresent].
type CanvasPresentArgs struct {
	HTML string `json:"html" jsonschema:"the whole page, with its styles, scripts and pictures inline"`
}

// CanvasEvalArgs are the arguments of [CanvasEval].
type CanvasEvalArgs struct {
	JavaScript string `json:"javaScript" jsonschema:"the script; a promise is awaited"`
}

// CanvasSnapshotArgs are the arguments of [CanvasSnapshot].
type CanvasSnapshotArgs struct {
	MaxWidth int     `json:"maxWidth,omitempty" jsonschema:"scale down to this many pixels across"`
	Quality  float64 `json:"quality,omitempty" jsonschema:"JPEG quality, from 0 to 1"`
	Format   string  `json:"format,omitempty" jsonschema:"png (the default) or jpeg"`
}
