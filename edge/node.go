package edge

import (
	"errors"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"tendril/edge/clock"
	"tendril/edge/devices"
	"tendril/edge/dispatch"
	"tendril/edge/halt"
	"tendril/edge/outbox"
	"tendril/edge/reflex"
	"tendril/internal/blob"
	"tendril/internal/version"
	"tendril/nodeproto"
)

// filesLimit is the most disk that files from the hub take.
const filesLimit = 1 << 30

// node is one configuration of the edge, from when it is built until it is replaced.
type node struct {
	Options
	settings settings
	manifest nodeproto.Manifest
	devices  *devices.Set
	own      []*reflex.Reflex

	halt       *halt.Switch
	clock      *clock.Clock
	outbox     *outbox.Outbox
	reflexes   *reflex.Runner
	dispatcher *dispatch.Dispatcher
	hubHome    atomic.Value // a string, once the hub has named it
}

// build checks the config and makes a node of it. It touches no hardware and
// writes nothing, so it is safe beside a node that is running.
func build(opts Options, halted *halt.Switch) (_ *node, err error) {
	n := &node{Options: opts, halt: halted}
	if n.settings, err = loadSettings(opts.Home); err != nil {
		return nil, err
	}
	s := n.settings
	notify := func(device, event string, data map[string]any) { n.reflexes.Event(device+"."+event, "", data) }
	if n.devices, err = devices.Open(s.Devices, opts.Drivers, notify, opts.Log); err != nil {
		return nil, err
	}
	n.assemble()
	n.offerSystem()
	for _, command := range n.reflexes.Commands() {
		n.devices.Offer(command)
	}

	n.manifest = nodeproto.Manifest{
		Software: "tendril-edge " + version.Number, Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Labels: s.Labels, Rules: s.Guard.Rules, Zone: s.zone(),
	}
	if s.Position != nil {
		n.manifest.Position = &[2]float64{s.Position.Latitude, s.Position.Longitude}
	}
	n.devices.Describe(&n.manifest)
	if _, err = nodeproto.Encode(nodeproto.Hello{Manifest: n.manifest}); err != nil {
		err = s.file.Errorf("the devices and rules are too much to describe to the hub: %w", err)
	} else if err = s.checkRules(&n.manifest); err == nil {
		n.own, err = reflex.Parse(s.Reflexes, &n.manifest, n.devices)
	}
	if err != nil {
		return nil, errors.Join(err, n.devices.Close())
	}
	return n, nil
}

func (n *node) assemble() {
	system := n.SystemClock
	if n.settings.TrustClock {
		system = func() (time.Time, bool) {
			now, _ := n.SystemClock()
			return now, true
		}
	}
	var err error
	if n.clock, err = clock.Open(filepath.Join(n.Home, "clock.json"), system); err != nil {
		n.Log.Warn("cannot read the dates of earlier boots", "error", err)
	}
	n.outbox = outbox.New(filepath.Join(n.Home, "outbox"), int64(n.settings.Outbox.MaxSize), n.clock, n.Log)
	n.reflexes = reflex.New(reflex.Options{
		Dir: n.Home, Manifest: &n.manifest, Devices: n.devices, Halt: n.halt, Clock: n.clock, Outbox: n.outbox, Log: n.Log,
	})
	n.dispatcher = &dispatch.Dispatcher{
		Manifest: &n.manifest, Devices: n.devices, Halt: n.halt, Files: blob.New(filepath.Join(n.Home, "files"), filesLimit), Log: n.Log,
	}
}
