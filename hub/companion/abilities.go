package companion

import (
	"slices"
	"strings"

	"tendril/nodeproto"
)

// ability is one switch on the phone. The page says only which are on: what each
// offers, and at what tier, is settled here. static/abilities has the other half.
type ability struct {
	id       string
	commands []*nodeproto.Spec
	// about makes the ability a device, with the same id.
	about  string
	fields []nodeproto.Field
	// media are the types of file that its commands may return.
	media []string
	// background is true if it works while the page is hidden.
	background bool
}

var abilities = []*ability{
	{
		id: "camera", about: "The phone's cameras; choose one with facing", media: []string{"image/jpeg", "video/mp4", "video/webm"},
		commands: []*nodeproto.Spec{nodeproto.CameraList, nodeproto.CameraSnap, nodeproto.CameraClip, nodeproto.CameraLive},
	},
	{id: "microphone", about: "The phone's microphone", commands: []*nodeproto.Spec{nodeproto.AudioRecord}, media: []string{"audio/wav"}},
	{id: "location", commands: []*nodeproto.Spec{nodeproto.LocationGet}},
	{
		id: "motion", about: "How the phone moves and lies", commands: []*nodeproto.Spec{nodeproto.SensorRead},
		fields: []nodeproto.Field{
			{Name: "acceleration", Type: nodeproto.Number, Unit: "m/s²"}, {Name: "moving", Type: nodeproto.Boolean}, {Name: "tilt", Type: nodeproto.Number, Unit: "°"},
		},
	},
	{
		id: "battery", about: "The phone's battery", commands: []*nodeproto.Spec{nodeproto.SensorRead}, background: true,
		fields: []nodeproto.Field{{Name: "level", Type: nodeproto.Number, Unit: "%"}, {Name: "charging", Type: nodeproto.Boolean}},
	},
	{id: "notifications", commands: []*nodeproto.Spec{nodeproto.SystemNotify}, background: true},
	{
		id: "canvas", media: []string{"image/png", "image/jpeg"},
		commands: []*nodeproto.Spec{nodeproto.CanvasPresent, nodeproto.CanvasEval, nodeproto.CanvasSnapshot, nodeproto.CanvasHide},
	},
}

// manifestOf describes a phone on which these abilities are on.
func manifestOf(platform string, on []string) (nodeproto.Manifest, error) {
	m := nodeproto.Manifest{Software: "Tendril companion", Platform: platform, Labels: []string{"phone"}}
	for _, id := range on {
		if !slices.ContainsFunc(abilities, func(a *ability) bool { return a.id == id }) {
			return m, nodeproto.Refuse(nodeproto.CodeBadRequest, "the hub knows no ability %.40q: reload the page", id)
		}
	}
	for _, a := range abilities {
		if slices.Contains(on, a.id) {
			a.addTo(&m)
		}
	}
	return m, nodeproto.CheckName("the platform", platform)
}

func (a *ability) addTo(m *nodeproto.Manifest) {
	if a.about != "" {
		m.Devices = append(m.Devices, nodeproto.Device{ID: a.id, Driver: "companion", About: a.about, Fields: a.fields})
	}
	for _, spec := range a.commands {
		i := slices.Index(m.CommandNames(), spec.Name)
		if i < 0 {
			i, m.Commands = len(m.Commands), append(m.Commands, nodeproto.Offer{Spec: spec})
		}
		if a.about != "" && spec != nodeproto.CameraList {
			m.Commands[i].Devices = append(m.Commands[i].Devices, a.id)
		}
	}
}

// abilityFor takes an action that was resolved against a manifest from [manifestOf].
func abilityFor(action nodeproto.Action) *ability {
	return abilities[slices.IndexFunc(abilities, func(a *ability) bool {
		return slices.Contains(a.commands, action.Spec) && (action.Device == "" || action.Device == a.id)
	})]
}

// checkReading allows only the fields of abilities that are on, each with its own type or nil.
func checkReading(on []string, name string, value any) error {
	id, field, _ := strings.Cut(name, ".")
	for _, a := range abilities {
		if a.id == id && slices.Contains(on, id) {
			return a.checkField(field, value)
		}
	}
	return nodeproto.Refuse(nodeproto.CodeBadRequest, "the reading %.80q belongs to no ability that is on", name)
}

func (a *ability) checkField(name string, value any) error {
	i := slices.IndexFunc(a.fields, func(f nodeproto.Field) bool { return f.Name == name })
	if i < 0 {
		return nodeproto.Refuse(nodeproto.CodeBadRequest, "%s has no field %.80q", a.id, name)
	}
	_, isNumber := value.(float64)
	_, isBoolean := value.(bool)
	if want := a.fields[i].Type; value == nil || isNumber && want == nodeproto.Number || isBoolean && want == nodeproto.Boolean {
		return nil
	}
	return nodeproto.Refuse(nodeproto.CodeBadRequest, "%s.%s must be a %s", a.id, name, a.fields[i].Type)
}
