package soak

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"tendril/edge"
	"tendril/edge/link"
	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/nodeproto"
	"tendril/simulations/cable"
	"tendril/simulations/releases"
	"tendril/simulations/rig"
)

// The size of the fleet.
const (
	// MinNodes leaves each host a node with devices.
	MinNodes = 20
	// MaxNodes keeps the cables within a process's usual limit on files.
	MaxNodes = 4000

	probeCount, updatedCount, hostCount = 4, 3, 2
	// wiredOneIn is the share of the hosts' nodes that have devices, and so open a store.
	wiredOneIn = 5
)

const (
	// hubConfig has limits that a run soon reaches.
	hubConfig = `
history: {events: $LIFE, raw: $LIFE, minutes: $LIFE, hours: $LIFE}
disk:
  transcripts: {maxAge: $LIFE}
  audit: {maxAge: $LIFE}
  logs: {maxSize: 256KiB}
  traces: {maxSize: 256KiB}
`

	// plainConfig lets a node leave marks.
	plainConfig = `
link: {mdns: false}
guard:
  rules:
    - {command: system.run, argv: [sh, -c, "*", mark, ...], tier: low, unconfined: true}
`
	// wiredConfig follows it. Neither level of the reflexes is the safe one. A start
	// counts as having been on, so the heater is never allowed to be.
	wiredConfig = `    - {command: output.set, device: lock, tier: deny}
reflexes:
  - {id: even, when: sensor.value % 2 == 0, do: [{command: output.set, args: {device: output, value: 1}}]}
  - {id: odd, when: sensor.value % 2 == 1, do: [{command: output.set, args: {device: output, value: 2}}]}
devices:
  - {id: sensor, driver: file, path: $WORLD/sensor, every: $EVERY, staleAfter: 1h}
  - {id: output, driver: file, path: $WORLD/output, writable: true, safe: 0, every: 1h}
  - {id: lock, driver: file, path: $WORLD/lock, writable: true, safe: 0, every: 1h}
  - {id: heater, driver: file, path: $WORLD/heater, writable: true, safe: 0, minOff: 365d, every: 1h}
`
	// probeConfig follows that.
	probeConfig = `  - {id: cam, driver: camera, source: $WORLD/view.jpg}
  - {id: drop, driver: folder, path: $WORLD/drop, write: true}
`
	updatedLabel = "updated"
)

// build returns once every node is online, with the key that signs their releases.
func (s *site) build() *releases.Maker {
	t := s.t
	s.marks = filepath.Join(t.TempDir(), "marks")
	s.model = startModel(s)
	var home string
	home, s.hubDisk = s.newHome(256 + s.Nodes/4)
	s.hub = rig.NewHub(t, home, rig.Model(s.model.url)+strings.ReplaceAll(hubConfig, "$LIFE", fmt.Sprintf("%.0fs", s.life().Seconds())))
	s.hub.Start()

	for i := range probeCount {
		s.addProbe(fmt.Sprint("probe-", i+1))
	}
	maker := releases.New(t)
	for i := range updatedCount {
		e := rig.NewEdge(t, fmt.Sprint("updated-", i+1), t.TempDir(), "labels: ["+updatedLabel+"]\n"+maker.Trust()+plainConfig)
		e.Env = append(e.Env, "NODE="+e.Name)
		e.Join(s.hub)
		e.Spawn()
		s.updated = append(s.updated, e)
		s.add(e.Name, e.Home, "")
	}
	for i := range hostCount {
		s.addHost(fmt.Sprint("host-", i+1), (s.Nodes-len(s.nodes))/(hostCount-i))
	}
	s.awaitFleet()
	return maker
}

// life is how long the hub keeps things. The least is well beyond the longest fault.
func (s *site) life() time.Duration { return min(max(s.Duration/10, 90*time.Second), 3*time.Minute) }

func (s *site) newHome(mebibytes int) (string, *rig.Disk) {
	if !s.FullDisks {
		return s.t.TempDir(), nil
	}
	disk := rig.NewDisk(s.t, mebibytes)
	return disk.Dir + "/home", disk
}

// add enters a node, which has devices if it has a world.
func (s *site) add(name, home, world string) *node {
	n := &node{site: s, name: name, home: home, world: world}
	n.under.Store(calm)
	if s.nodes = append(s.nodes, n); world != "" {
		s.wired = append(s.wired, n)
		n.moveSensor()
		for _, output := range []string{"output", "lock", "heater"} {
			rig.Write(s.t, filepath.Join(world, output), "0\n")
		}
	}
	return n
}

func (s *site) addProbe(name string) {
	home, disk := s.newHome(64)
	e := rig.NewEdge(s.t, name, home, plainConfig+strings.ReplaceAll(wiredConfig, "$EVERY", "100ms")+probeConfig)
	var view bytes.Buffer
	rig.Check(s.t, jpeg.Encode(&view, &image.Gray{Pix: noise(0, viewSide*viewSide), Stride: viewSide, Rect: image.Rect(0, 0, viewSide, viewSide)}, nil))
	e.Set("view.jpg", view.String())
	e.Set("drop/"+parcelName, string(parcel(0)))
	s.probes = append(s.probes, &probe{node: s.add(name, home, e.World), edge: e, disk: disk})
	e.JoinByCable(s.hub)
	e.Spawn()
}

func (s *site) addHost(name string, size int) {
	h := &host{name: name, dir: s.t.TempDir()}
	h.Process = rig.NewProcess(s.t, nil, rig.Program(s.t, "tendril-sim"), HostCommand, h.dir)
	var err error
	h.cable, err = cable.Lay(s.hub.Nodes)
	rig.Check(s.t, err)
	s.t.Cleanup(h.cable.Close)

	var joining errgroup.Group
	joining.SetLimit(16)
	for i := range size {
		name, config, world := fmt.Sprintf("%s-%04d", name, i), plainConfig, ""
		if i%wiredOneIn == 0 {
			world = filepath.Join(h.dir, "worlds", name)
			config += strings.NewReplacer("$WORLD", world, "$EVERY", "2s").Replace(wiredConfig)
		}
		n := s.add(name, filepath.Join(h.dir, homesDir, name), world)
		if world != "" {
			h.wired = append(h.wired, n)
		}
		joining.Go(func() error { return s.join(n, h.cable.Addr(), config) })
	}
	rig.Check(s.t, joining.Wait())
	h.Spawn()
	s.hosts = append(s.hosts, h)
}

func (s *site) join(n *node, address, config string) error {
	invitation, err := client.Do(s.t.Context(), s.hub.Client, api.Invite, api.InviteOptions{Addresses: []string{address}})
	if err != nil {
		return err
	}
	invite, err := nodeproto.ParseInvite(invitation.Invite)
	if err != nil {
		return err
	} else if _, _, err := link.Join(s.t.Context(), n.home, invite, link.Applicant{Name: n.name}); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(n.home, edge.ConfigFile), []byte(config), 0o600)
}
