package edge

import (
	"cmp"
	"context"
	"os"

	"tendril/edge/devices"
	"tendril/edge/link"
	"tendril/internal/announce"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
	"tendril/sensors"
)

// announcing is the node's listener when Home Assistant is to hear too.
type announcing struct {
	devices.Listener
	*announce.Announcer
	name string
}

// buildAnnouncer needs the manifest. A node with no hub goes by its host's name.
func (n *node) buildAnnouncer() error {
	if n.listener = n.reflexes; !n.settings.Announce.IsSet() {
		return nil
	}
	var name string
	_ = n.settings.Announce.Key("name").Decode(&name) // a mistake is reported below
	id, _ := link.Load(n.Home)
	host, _ := os.Hostname()
	name = cmp.Or(name, id.Name, host)
	announcer, err := announce.New(n.settings.Announce, name, n.setForHomeAssistant, n.Log)
	if err == nil {
		announcer.Describe(name, &n.manifest, true)
		n.listener = announcing{n.reflexes, announcer, name}
	}
	return err
}

// announce runs the announcer, if there is one, until ctx ends.
func (n *node) announce(ctx context.Context) {
	if a, ok := n.listener.(announcing); ok {
		a.Run(ctx)
	}
}

// Sample implements [devices.Listener]. The reflexes hear first.
func (a announcing) Sample(device *devices.Device, values sensors.Values) {
	a.Listener.Sample(device, values)
	for _, field := range device.Fields {
		a.Report(a.name, device.ID+"."+field.Name, values[field.Name])
	}
}

// setForHomeAssistant tells the hub of what it refuses.
func (n *node) setForHomeAssistant(ctx context.Context, _ string, args nodeproto.Args) error {
	err := n.setUnasked(ctx, args)
	if err != nil {
		n.reflexes.Event("announce.refused", "", map[string]any{"device": args["device"], "code": string(nodeproto.AsError(err).Code), "error": err.Error()})
	}
	return err
}

func (n *node) setUnasked(ctx context.Context, args nodeproto.Args) error {
	action, err := n.manifest.Resolve(nodeproto.OutputSet.Name, args)
	if err != nil {
		return err
	}
	tier := guard.Match(n.manifest.Rules, action).Tier
	if need, err := guard.Decide(action.Name, tier, nodeproto.Initiative); err != nil {
		return err
	} else if need != guard.Nothing {
		return nodeproto.Refuse(nodeproto.CodeDenied, "setting %s is %s tier and needs an approval, which a node cannot ask for; a guard rule can make it low", action.Device, tier)
	}
	untilHalt, err := n.halt.Begin(action.Spec)
	if err = cmp.Or(err, ctx.Err()); err == nil {
		_, err = n.devices.Run(untilHalt, action, sensors.Request{})
	}
	return err
}
