// Package hass is the driver that adopts the devices which announce themselves to
// Home Assistant over MQTT. It needs their broker, and no Home Assistant.
package hass

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
	"tendril/sensors"
	"tendril/sensors/hass/discovery"
)

const (
	// maxID leaves room in a name for an entity and one of its parts.
	maxID = 20
	// gather is the pause that lets a burst of announcements become one change.
	gather = 50 * time.Millisecond
	// saveEvery is the least time between two writes of what is remembered.
	saveEvery = time.Second
)

type options struct {
	mqttlink.Options
	Prefix string `json:"prefix"`
	// Birth asks the devices to announce themselves again at each connection.
	Birth bool `json:"birth"`
	// Include and Exclude are patterns of ids, kinds or rooms.
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
}

type driver struct {
	options
	id      string
	log     *slog.Logger
	link    *mqttlink.Link
	release func()
	inbox   inbox
	memory  memory

	mu      sync.Mutex // held to change members, which only one goroutine does
	members map[string]*member
	cutOff  bool
}

// Opener returns the driver. Its devices share their connections through pool.
func Opener(pool *mqttlink.Pool) sensors.Opener {
	return func(config sensors.Config) (_ sensors.Device, err error) {
		d := &driver{options: options{Prefix: "homeassistant", Birth: true}, id: config.ID, log: config.Log}
		if err := config.Decode(&d.options); err != nil {
			return nil, err
		} else if len(d.id) > maxID {
			return nil, fmt.Errorf("the id starts those of its entities, so it may have %d characters at most", maxID)
		}
		if err := errors.Join(mqttlink.CheckTopic(d.Prefix), guard.CheckPatterns(d.Include...), guard.CheckPatterns(d.Exclude...)); err != nil {
			return nil, err
		}
		d.inbox.wake = make(chan struct{}, 1)
		d.memory = memory{path: filepath.Join(config.Dir, "adopted-"+d.id+".json"), log: d.log}
		d.link, d.release, err = pool.Get(d.Options, config.Dir, config.Log)
		return d, err
	}
}

func (*driver) Fields() []nodeproto.Field { return nil }
func (*driver) Kinds() []string           { return discovery.Kinds() }

// Close comes after the node has made its outputs safe, which needs the link.
func (d *driver) Close() error {
	d.release()
	return nil
}

// Probe implements [sensors.Prober].
func (d *driver) Probe(ctx context.Context) (string, error) {
	state := make(chan bool, 1)
	defer d.link.Follow(func(up bool) {
		select {
		case state <- up:
		default:
		}
	})()
	select {
	case up := <-state:
		if up {
			return fmt.Sprintf("connected; %d values are remembered", len(d.members)), nil
		}
	case <-ctx.Done():
	}
	return "", fmt.Errorf("cannot connect to %s; %d values are remembered", d.Broker, len(d.members))
}

// Remembered implements [sensors.Adopter].
func (d *driver) Remembered() []sensors.Adoptee {
	d.memory.load()
	d.members = d.enrol()
	return adoptees(d.members)
}

// Adopt implements [sensors.Adopter].
func (d *driver) Adopt(ctx context.Context, family sensors.Family) {
	d.swap(family, nil, d.members)
	defer func() { d.swap(family, d.members, nil) }()
	listeners := d.listeners()
	d.link.Listen(listeners...)
	defer d.link.Forget(listeners...)
	defer d.link.Follow(func(up bool) { d.linked(ctx, up) })()
	defer d.memory.save()

	saving := time.NewTicker(saveEvery)
	defer saving.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-saving.C:
			d.memory.save()
		case <-d.inbox.wake:
			if d.memory.learn(d.inbox.take()) {
				next := d.enrol()
				family.Replace(adoptees(next))
				d.swap(family, d.members, next)
				time.Sleep(gather)
			}
		}
	}
}

func (d *driver) listeners() []*mqttlink.Listener {
	hear := func(m *mqttlink.Message) {
		path := strings.TrimSuffix(strings.TrimPrefix(m.Topic, d.Prefix+"/"), "/config")
		if err := d.inbox.put(path, m.Payload); err != nil {
			d.log.Warn("a discovery message was dropped", "topic", m.Topic, "error", err)
		}
	}
	var tasmota sync.Once
	return []*mqttlink.Listener{
		{Filter: d.Prefix + "/+/+/config", Hear: hear},
		{Filter: d.Prefix + "/+/+/+/config", Hear: hear},
		{Filter: "tasmota/discovery/+/config", Hear: func(m *mqttlink.Message) {
			tasmota.Do(func() {
				d.log.Warn("Tasmota's own discovery format is not supported; map such devices with the mqtt driver", "topic", m.Topic)
			})
		}},
	}
}

func (d *driver) linked(ctx context.Context, up bool) {
	d.mu.Lock()
	d.cutOff = !up
	for _, m := range d.members {
		m.Linked(up)
	}
	d.mu.Unlock()
	if up && d.Birth {
		_ = d.link.Publish(ctx, d.Prefix+"/status", "online", false) // if it fails there is a next connection
	}
}

// wanted applies the include and exclude lists.
func (d *driver) wanted(names ...string) bool {
	covers := func(patterns []string) (covered bool) {
		for _, pattern := range patterns {
			for _, name := range names {
				covered = covered || guard.Names(strings.ToLower(pattern), strings.ToLower(name))
			}
		}
		return covered
	}
	return cmp.Or(len(d.Include) == 0, covers(d.Include)) && !covers(d.Exclude)
}
