package edge

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"tendril/internal/config"
	"tendril/internal/home"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/system"
)

// offerSystem adds the machine's own commands: system.run only if a rule names it.
func (n *node) offerSystem() {
	n.devices.Hidden = func() []string { return n.confinement().Hidden }
	for _, command := range system.Commands() {
		n.devices.Offer(command)
	}
	if slices.ContainsFunc(n.settings.Guard.Rules, func(r nodeproto.Rule) bool { return r.Command == nodeproto.SystemRun.Name }) {
		n.devices.Offer(sensors.Command{Spec: nodeproto.SystemRun, Run: func(ctx context.Context, req sensors.Request) (sensors.Reply, error) {
			return system.Run(n.confinement()).Run(ctx, req)
		}})
	}
}

// confinement keeps programs away from Tendril's folders and from the outputs.
func (n *node) confinement() system.Options {
	wishes := n.settings.Guard.Sandbox
	policy := system.Options{Hidden: append(home.All(), n.Home), ReadOnly: n.devices.OutputPaths(), Network: wishes.Network}
	for _, path := range wishes.Hidden {
		policy.Hidden = append(policy.Hidden, config.Path(n.Home, path))
	}
	for _, path := range wishes.Writable {
		policy.Writable = append(policy.Writable, config.Path(n.Home, path))
	}
	// The hub's folder is on this machine if a token is there.
	if dir, _ := n.hubHome.Load().(string); filepath.IsAbs(dir) {
		if _, err := os.Stat(filepath.Join(dir, "token")); err == nil {
			policy.Hidden = append(policy.Hidden, dir)
		}
	}
	return policy
}
