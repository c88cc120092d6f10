package announce

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tendril/internal/mqttlink"
	"tendril/internal/version"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// maxState is the longest state that Home Assistant takes, in characters.
const maxState = 255

// entity is one of Home Assistant's. Announcer.mu guards config, wish and busy.
type entity struct {
	node, device string
	// topic is the parent of its config, state and set topics.
	topic    string
	config   string
	onOff    bool
	writable bool

	wish string
	busy bool
}

// escape makes a name fit for a discovery topic, which takes no dots, and keeps different names different.
func escape(name string) string {
	return strings.NewReplacer("-", "--", ".", "-_", "/", "-x").Replace(name)
}

func (a *Announcer) group() string { return mqttlink.Group + escape(a.Name) }

func covers(pattern, node, device string) bool {
	return guard.Names(pattern, device) || guard.Names(pattern, node+"/"+device)
}

// entities returns a node's, by the name of the reading that each shows. Adopted
// devices are left out: Home Assistant has them at first hand.
func (a *Announcer) entities(node string, manifest *nodeproto.Manifest) map[string]*entity {
	all := map[string]*entity{}
	for _, device := range manifest.Devices {
		covered := func(pattern string) bool { return covers(pattern, node, device.ID) }
		if device.Via != "" || len(a.Include) > 0 && !slices.ContainsFunc(a.Include, covered) || slices.ContainsFunc(a.Exclude, covered) {
			continue
		}
		if device.Writable { // it is replaced below if it has a value to show
			all[device.ID+".value"] = a.entity(node, manifest, device, nodeproto.Field{Name: "value"})
		}
		for _, field := range device.Fields {
			if nodeproto.CheckName("the field", field.Name) == nil {
				all[device.ID+"."+field.Name] = a.entity(node, manifest, device, field)
			}
		}
	}
	return all
}

func (a *Announcer) entity(node string, manifest *nodeproto.Manifest, device nodeproto.Device, field nodeproto.Field) *entity {
	e := &entity{node: node, device: device.ID, writable: device.Writable && field.Name == "value"}
	name, object := cmp.Or(device.About, device.ID), escape(node+"/"+device.ID+"/"+field.Name)
	if field.Name != "value" {
		name += " " + field.Name
	}
	kind, config := "sensor", map[string]any{}
	i := slices.IndexFunc(a.Numbers, func(s slider) bool { return covers(s.Device, node, device.ID) })
	switch {
	case e.writable && i >= 0:
		kind, config = "number", map[string]any{"min": a.Numbers[i].Min, "max": a.Numbers[i].Max, "step": cmp.Or(a.Numbers[i].Step, 1)}
	case e.writable:
		kind, e.onOff = "switch", true
	case field.Type == nodeproto.Boolean:
		kind, e.onOff = "binary_sensor", true
	case field.Type == nodeproto.Number:
		config["state_class"] = "measurement"
		if class := map[string]string{"°C": "temperature", "°F": "temperature", "W": "power", "V": "voltage", "A": "current", "hPa": "pressure", "lx": "illuminance"}[field.Unit]; class != "" {
			config["device_class"] = class
		}
	}
	e.topic = strings.Join([]string{a.Prefix, kind, a.group(), object}, "/")
	maps.Copy(config, map[string]any{
		"name": name, "unique_id": a.group() + "-x" + object,
		"availability": []map[string]string{{"topic": a.status()}, {"topic": a.status() + "/" + node}}, "availability_mode": "all",
		"device": map[string]any{"identifiers": []string{a.group() + "/" + node}, "name": node, "sw_version": manifest.Software},
		"origin": map[string]string{"name": mqttlink.Origin, "sw_version": version.Number},
	})
	if field.Type != "" {
		config["state_topic"] = e.topic + "/state"
	}
	if field.Type == nodeproto.Number && field.Unit != "" && !e.onOff {
		config["unit_of_measurement"] = field.Unit
	}
	if e.writable {
		config["command_topic"] = e.topic + "/set"
	}
	encoded, _ := json.Marshal(config) // it is all text and numbers
	e.config = string(encoded)
	return e
}

// state is a value in Home Assistant's words.
func (e *entity) state(value any) string {
	switch n, isNumber := value.(float64); {
	case value == nil || value == "":
		return "None"
	case e.onOff:
		level, _ := nodeproto.ParseLevel(fmt.Sprint(value)) // other text is off
		return map[bool]string{true: "ON", false: "OFF"}[level != 0]
	case isNumber:
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return fmt.Sprintf("%.*s", maxState, fmt.Sprint(value))
}
