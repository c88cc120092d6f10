package devices

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tendril/edge/outputs"
	"tendril/nodeproto"
	"tendril/sensors"
)

// adoptions are the devices that a set's adopters have found.
type adoptions struct {
	// Changed, if set before sampling starts, is called after each change.
	Changed func()

	replacing sync.Mutex
	adopted   sync.Map // from an id to its *Device

	describing     sync.Mutex
	base, extended *nodeproto.Manifest
}

// relay lets an adoptee's driver change while the bank keeps its interlocks running.
type relay struct{ atomic.Pointer[sensors.Output] }

func (r *relay) Set(ctx context.Context, level nodeproto.Level) error {
	return (*r.Load()).Set(ctx, level)
}

func (*relay) Paths() []string { return nil }

func (s *Set) adoptee(id string) *Device {
	found, _ := s.adopted.Load(id)
	d, _ := found.(*Device)
	return d
}

// Adopter returns the device that might adopt something called name, or nil.
func (s *Set) Adopter(name string) *Device {
	for _, d := range s.All {
		if _, adopts := d.Hardware.(sensors.Adopter); adopts && strings.HasPrefix(name, d.ID+".") {
			return d
		}
	}
	return nil
}

// Extend returns base, which [Set.Describe] filled in, with the devices that are
// adopted at present. The result is the same pointer until they change.
func (s *Set) Extend(base *nodeproto.Manifest) *nodeproto.Manifest {
	s.describing.Lock()
	defer s.describing.Unlock()
	if s.base == base {
		return s.extended
	}
	m := *base
	m.Devices, m.Commands = slices.Clone(m.Devices), slices.Clone(m.Commands)
	for _, d := range s.adopted.Range {
		m.Devices = append(m.Devices, d.(*Device).Device)
	}
	adopted := m.Devices[len(base.Devices):]
	slices.SortFunc(adopted, func(a, b nodeproto.Device) int { return strings.Compare(a.ID, b.ID) })
	var readable, writable []string
	for _, d := range adopted {
		if len(d.Fields) > 0 {
			readable = append(readable, d.ID)
		}
		if d.Writable {
			writable = append(writable, d.ID)
		}
	}
	m.Commands = extendOffer(extendOffer(m.Commands, nodeproto.SensorRead, readable...), nodeproto.OutputSet, writable...)
	s.base, s.extended = base, &m
	return s.extended
}

func extendOffer(offers []nodeproto.Offer, spec *nodeproto.Spec, devices ...string) []nodeproto.Offer {
	i := slices.IndexFunc(offers, func(o nodeproto.Offer) bool { return o.Name == spec.Name })
	if i >= 0 {
		offers[i].Devices = slices.Concat(offers[i].Devices, devices)
	} else if len(devices) > 0 {
		offers = append(offers, nodeproto.Offer{Spec: spec, Devices: devices})
	}
	return offers
}

// family is the [sensors.Family] of one adopter.
type family struct {
	set     *Set
	adopter *Device
	// listener is nil until the node has started.
	listener Listener
}

// Replace implements [sensors.Family].
func (f family) Replace(all []sensors.Adoptee) {
	s := f.set
	s.replacing.Lock()
	defer s.replacing.Unlock()
	before, changed := f.adopter.adoptees, false
	f.adopter.adoptees = make(map[string]*Device, len(all))
	slices.SortFunc(all, func(a, b sensors.Adoptee) int { return strings.Compare(a.ID, b.ID) }) // a whole before its parts
	for _, found := range all[:min(len(all), sensors.MaxAdoptees)] {
		if nodeproto.CheckName("the id", found.ID) != nil || s.Adopter(found.ID) != f.adopter || f.adopter.adoptees[found.ID] != nil {
			s.log.Warn("a device was not adopted: its id is invalid or taken", "device", found.ID)
			continue
		}
		d := f.admit(found, before[found.ID])
		f.adopter.adoptees[d.ID], changed = d, changed || d != before[d.ID]
	}
	for id := range before {
		if f.adopter.adoptees[id] == nil {
			f.Sink(id).Report(nil)
			s.adopted.Delete(id)
			s.Outputs.Drop(id)
			changed = true
		}
	}
	if !changed {
		return
	}
	s.describing.Lock()
	s.base = nil
	s.describing.Unlock()
	if s.Changed != nil {
		s.Changed()
	}
}

// admit returns known itself if nothing that the node sees of it has changed.
func (f family) admit(found sensors.Adoptee, known *Device) *Device {
	s := f.set
	found.Driver, found.Via, found.Writable = f.adopter.Driver, f.adopter.ID, found.Output != nil
	asked := f.adopter.overrideOf(found.ID)
	if id := found.Whole(); id != "" {
		whole := f.adopter.adoptees[id]
		asked = asked.inherit(f.adopter.overrideOf(id), whole != nil && whole.Writable)
	}
	limits, err := asked.apply(&found.Device)
	d := &Device{Device: found.Device, limits: limits, relay: new(relay)}
	keepsOutput := known != nil && known.Writable == d.Writable && reflect.DeepEqual(known.limits, limits)
	if keepsOutput {
		d.relay = known.relay
	}
	d.relay.Store(&found.Output)
	if keepsOutput && reflect.DeepEqual(known.Device, d.Device) {
		return known
	}
	if err != nil {
		s.log.Error("an adopted output is read-only, because its safe value is wrong", "device", d.ID, "error", err)
	}
	if !keepsOutput {
		f.bank(d, limits)
	}
	s.adopted.Store(d.ID, d)
	return d
}

func (f family) bank(d *Device, limits outputs.Limits) {
	bank := f.set.Outputs
	if bank.Drop(d.ID); !d.Writable {
		return
	}
	if bank.Add(d.ID, d.relay, limits); f.listener != nil {
		bank.Settle(d.ID)
	}
}

// Sink implements [sensors.Family].
func (f family) Sink(id string) sensors.Sink { return adopteeSink{f, id} }

type adopteeSink struct {
	family
	id string
}

func (a adopteeSink) Report(values sensors.Values) {
	if d := a.set.adoptee(a.id); d != nil {
		(&feed{device: d, listener: a.listener}).Report(values)
	}
}

func (a adopteeSink) Event(name, id string, data map[string]any) {
	if d := a.set.adoptee(a.id); d != nil {
		(&feed{device: d, listener: a.listener}).Event(name, id, data)
	}
}
