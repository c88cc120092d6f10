package hub

import (
	"context"

	"tendril/hub/access"
	"tendril/hub/calls"
	"tendril/hub/fleet"
	"tendril/hub/history"
	"tendril/internal/announce"
	"tendril/nodeproto"
)

// buildAnnouncer shows the fleet to Home Assistant, if the config names its broker.
func (h *hub) buildAnnouncer() error {
	if !h.settings.Announce.IsSet() {
		return nil
	}
	caller := access.Caller{Name: "home-assistant", Origin: nodeproto.Initiative}
	announcer, err := announce.New(h.settings.Announce, "hub", func(ctx context.Context, node string, args nodeproto.Args) error {
		return h.Calls.Run(ctx, calls.Request{Caller: caller, Node: node, Command: nodeproto.OutputSet.Name, Args: args}).Err()
	}, h.log)
	if err != nil {
		return err
	}
	h.followNodes(func(node fleet.Node) { announcer.Describe(node.Name, node.Manifest, node.Online) })
	h.history.OnSamples(func(node string, samples []history.Sample) {
		for _, sample := range samples {
			announcer.Report(node, sample.Name, sample.Value)
		}
	})
	h.background(announcer.Run)
	return nil
}
