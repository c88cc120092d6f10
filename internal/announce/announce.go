// Package announce shows nodes' readings and outputs to Home Assistant, through
// its MQTT discovery, and passes on what it asks of the outputs.
package announce

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"tendril/internal/config"
	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
)

// gather is the least time between two states of one reading.
const gather = 100 * time.Millisecond

type options struct {
	mqttlink.Options
	Prefix string `json:"prefix"`
	// Name tells this announcer from others on the broker.
	Name string `json:"name"`
	// Include and Exclude are patterns of DEVICE or NODE/DEVICE.
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
	// Numbers are the outputs that are shown as sliders, and not as switches.
	Numbers []slider `json:"numbers"`
}

type slider struct {
	Device string  `json:"device"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	Step   float64 `json:"step"`
}

// Setter runs output.set on a node, as an initiative that nobody asked for.
type Setter func(ctx context.Context, node string, args nodeproto.Args) error

// Announcer is safe for concurrent use. Only Run blocks.
type Announcer struct {
	options
	link *mqttlink.Link
	set  Setter
	log  *slog.Logger
	wake chan struct{}

	mu       sync.Mutex
	nodes    map[string]map[string]*entity // by node, and then by reading
	byTopic  map[string]*entity
	retained map[string]string // what the broker should hold, by topic
	unsent   map[string]bool   // topics of that, and those to clear
}

// New reads an announcer's section of a config, and does not connect. name is the default for its own.
func New(section config.Section, name string, set Setter, log *slog.Logger) (*Announcer, error) {
	a := &Announcer{
		options: options{Prefix: "homeassistant", Name: name}, set: set, log: log, wake: make(chan struct{}, 1),
		nodes: map[string]map[string]*entity{}, byTopic: map[string]*entity{}, retained: map[string]string{}, unsent: map[string]bool{},
	}
	if err := section.Decode(&a.options); err != nil {
		return nil, err
	}
	problems := []error{mqttlink.CheckTopic(a.Prefix), nodeproto.CheckName("the name", a.Name), guard.CheckPatterns(slices.Concat(a.Include, a.Exclude)...)}
	for i, s := range a.Numbers {
		if s.Device == "" || s.Max <= s.Min || s.Step < 0 {
			problems = append(problems, section.Key("numbers").Index(i).Errorf("needs a device, and a max above its min"))
		}
	}
	var err error
	if a.link, err = mqttlink.New(a.Options, section.Dir(), log); errors.Join(append(problems, err)...) != nil {
		return nil, section.Wrap(errors.Join(append(problems, err)...))
	}
	a.link.SetWill(a.status(), "offline")
	a.put(a.status(), "online")
	return a, nil
}

// status says whether the announcer itself is there.
func (a *Announcer) status() string { return mqttlink.Status(a.Name) }

// Describe announces a node's devices, and withdraws those that it no longer has.
// A nil manifest withdraws them all.
func (a *Announcer) Describe(node string, manifest *nodeproto.Manifest, online bool) {
	next := a.entities(node, cmp.Or(manifest, &nodeproto.Manifest{}))
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, e := range a.nodes[node] {
		if next[name] == nil || next[name].topic != e.topic {
			delete(a.byTopic, e.topic)
			a.withdraw(e.topic)
		}
	}
	for name, e := range next {
		if running := a.byTopic[e.topic]; running != nil {
			running.config, next[name] = e.config, running
		}
		a.byTopic[e.topic] = next[name]
		a.put(e.topic+"/config", e.config)
	}
	if a.nodes[node] = next; manifest == nil {
		delete(a.nodes, node)
		a.put(a.status()+"/"+node, "")
	} else {
		a.put(a.status()+"/"+node, map[bool]string{true: "online", false: "offline"}[online])
	}
}

// Report gives the latest value of a reading, which is nil if it is unavailable.
func (a *Announcer) Report(node, reading string, value any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.nodes[node][reading]; e != nil {
		a.put(e.topic+"/state", e.state(value))
	}
}

// put has the broker retain payload, or nothing if it is empty. It needs a.mu, as does withdraw.
func (a *Announcer) put(topic, payload string) {
	switch payload {
	case "":
		delete(a.retained, topic)
	case a.retained[topic]:
		return
	default:
		a.retained[topic] = payload
	}
	a.unsent[topic] = true
	a.signal()
}

func (a *Announcer) withdraw(topic string) {
	a.put(topic+"/config", "")
	a.put(topic+"/state", "")
}

func (a *Announcer) signal() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// repeat sends everything again, for a broker or a Home Assistant that has restarted.
func (a *Announcer) repeat() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for topic := range a.retained {
		a.unsent[topic] = true
	}
	a.signal()
}

// Run keeps the broker up to date until ctx ends. Describe the nodes first:
// whatever an earlier run announced, and this one has not, is withdrawn.
func (a *Announcer) Run(ctx context.Context) {
	own := a.Prefix + "/+/" + a.group() + "/+/"
	a.link.Listen(
		&mqttlink.Listener{Filter: own + "set", Hear: func(m *mqttlink.Message) { a.command(ctx, m) }},
		&mqttlink.Listener{Filter: own + "config", Hear: func(m *mqttlink.Message) {
			a.mu.Lock()
			defer a.mu.Unlock()
			if topic := path.Dir(m.Topic); m.Replayed && len(m.Payload) > 0 && a.byTopic[topic] == nil {
				a.withdraw(topic)
			}
		}},
		&mqttlink.Listener{Filter: a.Prefix + "/status", Hear: func(m *mqttlink.Message) {
			if string(m.Payload) == "online" {
				a.repeat()
			}
		}})
	defer a.link.Close()
	defer a.link.Follow(func(bool) { a.repeat() })()
	for {
		select {
		case <-a.wake:
			a.flush(ctx)
			time.Sleep(gather)
		case <-ctx.Done():
			parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
			_ = a.link.Publish(parting, a.status(), "offline", true) // or else the will says it
			cancel()
			return
		}
	}
}

func (a *Announcer) flush(ctx context.Context) {
	a.mu.Lock()
	batch := make(map[string]string, len(a.unsent))
	for topic := range a.unsent {
		batch[topic] = a.retained[topic]
	}
	clear(a.unsent)
	a.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(batch)) {
		if a.link.Publish(ctx, topic, batch[topic], true) != nil {
			return // the next connection repeats it all
		}
	}
}

// command runs each output's commands in order. Of those that come while one is
// running, only the last is kept.
func (a *Announcer) command(ctx context.Context, m *mqttlink.Message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e := a.byTopic[path.Dir(m.Topic)]
	if e == nil || !e.writable || m.Replayed || len(m.Payload) == 0 || len(m.Payload) > nodeproto.MaxText {
		return
	}
	if e.wish = strings.TrimSpace(string(m.Payload)); e.busy {
		return
	}
	e.busy = true
	go func() {
		for wish := a.nextWish(e); wish != ""; wish = a.nextWish(e) {
			if err := a.set(ctx, e.node, nodeproto.Args{"device": e.device, "value": wish}); err != nil {
				a.log.Warn("a command from Home Assistant was not carried out", "node", e.node, "device", e.device, "error", err)
			}
		}
	}()
}

func (a *Announcer) nextWish(e *entity) (wish string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wish, e.wish, e.busy = e.wish, "", e.wish != ""
	return wish
}
