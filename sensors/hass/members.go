package hass

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/hass/discovery"
	"tendril/sensors/mqtt/entity"
)

const (
	// idRoom is the longest id of an entity: a name's 64 bytes, less the longest part's.
	idRoom = 64 - len(".current_temperature")
	// maxNames is how many names are kept before those of entities that left are forgotten.
	maxNames = 4 * sensors.MaxAdoptees
)

// member is one adopted part of an entity.
type member struct {
	*entity.Entity
	from      *discovery.Part
	device    nodeproto.Device
	listeners []*mqttlink.Listener
}

// enrol returns the members that the announcements call for. Those whose
// announcement has not changed are the ones that are running.
func (d *driver) enrol() map[string]*member {
	members, present := map[string]*member{}, map[string]bool{}
	taken := map[string]bool{}
	for _, name := range d.memory.names {
		taken[name] = true
	}
	paths := slices.Sorted(maps.Keys(d.memory.entities))
	d.memory.elect(paths)
	for _, path := range paths {
		for _, e := range d.memory.entities[path] {
			if present[e.Key] || d.memory.holders[e.Key] != path {
				if d.memory.isNews(path + e.Key) {
					d.log.Warn("an entity was not adopted: another has its unique_id", "topic", path, "name", e.Name)
				}
				continue
			}
			present[e.Key] = true
			if i := slices.IndexFunc(e.CommandTopics, d.reserved); i >= 0 {
				if d.memory.isNews(path + e.CommandTopics[i]) {
					d.log.Warn("an entity was not adopted: its commands would go to a reserved topic", "topic", path, "name", e.Name, "to", e.CommandTopics[i])
				}
				continue
			}
			d.enrolParts(members, d.id+"."+d.name(e, taken), e)
		}
	}
	if len(d.memory.names) > maxNames {
		maps.DeleteFunc(d.memory.names, func(key, _ string) bool { return !present[key] })
	}
	return members
}

// reserved reports whether a command on topic would announce a device, or reach a
// node past the tier of whoever asked.
func (d *driver) reserved(topic string) bool {
	rest, below := strings.CutPrefix(topic, d.Prefix+"/")
	return below && (rest == "status" || strings.HasSuffix(rest, "/config")) || mqttlink.Announced(topic)
}

func (d *driver) enrolParts(members map[string]*member, entityID string, e discovery.Entity) {
	for i := range e.Parts {
		part := &e.Parts[i]
		id := strings.TrimSuffix(entityID+"."+part.Name, ".")
		switch running := d.members[id]; {
		case !d.wanted(id, entityID, e.Kind, e.Room):
		case len(members) >= sensors.MaxAdoptees:
			if d.memory.isNews("full") {
				d.log.Warn("not every entity is adopted; choose with include or exclude", "limit", sensors.MaxAdoptees)
			}
		case running != nil && running.from == part:
			members[id] = running
		default:
			about := strings.TrimSpace(e.Name + " " + strings.ReplaceAll(part.Name, "_", " "))
			if class := strings.ReplaceAll(e.Class, "_", " "); !strings.Contains(strings.ToLower(about), class) {
				about += " (" + class + ")"
			}
			m := &member{Entity: entity.New(part.Spec, d.link, d.log.With("entity", id, "name", e.Name)), from: part}
			m.device = nodeproto.Device{ID: id, About: about, Kind: e.Kind, Room: e.Room, Fields: m.Fields(), Choices: part.Choices}
			members[id] = m
		}
	}
}

// name returns the name that e has always had, or gives it one that none has had.
func (d *driver) name(e discovery.Entity, taken map[string]bool) string {
	if name, known := d.memory.names[e.Key]; known {
		return name
	}
	for n := 0; ; n++ {
		suffix := ""
		if n == 1 && !strings.HasSuffix(e.Slug, e.Kind) {
			suffix = "_" + e.Kind
		} else if n > 1 {
			suffix = fmt.Sprint("_", n)
		}
		if name := shorten(e.Slug, idRoom-len(d.id)-1-len(suffix)) + suffix; !taken[name] {
			d.memory.names[e.Key], taken[name] = name, true
			return name
		}
	}
}

// shorten cuts the middle: a name starts with the device and ends with what it measures.
func shorten(slug string, room int) string {
	if len(slug) <= room {
		return slug
	}
	return strings.TrimRight(slug[:room/2], "_") + "_" + strings.TrimLeft(slug[len(slug)-(room-room/2-1):], "_")
}

func adoptees(members map[string]*member) []sensors.Adoptee {
	all := make([]sensors.Adoptee, 0, len(members))
	for _, m := range members {
		adoptee := sensors.Adoptee{Device: m.device}
		if m.Command != nil {
			adoptee.Output = m
		}
		all = append(all, adoptee)
	}
	return all
}

// swap stops the members that are not in next, and starts those that are new in it.
func (d *driver) swap(family sensors.Family, before, next map[string]*member) {
	var gone, come []*mqttlink.Listener
	d.mu.Lock()
	for id, m := range before {
		if next[id] != m {
			m.Stop()
			gone = append(gone, m.listeners...)
		}
	}
	for id, m := range next {
		var previous *entity.Entity
		if old := before[id]; old == m {
			continue
		} else if old != nil {
			previous = old.Entity
		}
		m.listeners = m.Start(family.Sink(id), previous)
		m.Linked(!d.cutOff)
		come = append(come, m.listeners...)
	}
	d.members = next
	d.mu.Unlock()
	d.link.Listen(come...)
	d.link.Forget(gone...)
}
