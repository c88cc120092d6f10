package main

import (
	"maps"
	_ "time/tzdata" // as in tendril-edge

	"github.com/spf13/cobra"

	"tendril/edge"
	"tendril/edge/clock"
	"tendril/internal/cli"
	"tendril/internal/home"
	"tendril/simulations/virtual"
)

func virtualEdge() *cobra.Command {
	var noDate bool
	command := &cobra.Command{
		Use: "edge", Short: "Run a node that may have virtual devices",
		Long: `Run the node in $TENDRIL_EDGE_HOME as "tendril-edge run" does, with the virtual drivers too.`,
		RunE: func(c *cobra.Command, _ []string) error {
			opts := edge.Options{Home: home.Edge(), Drivers: edge.Drivers(), SystemClock: clock.Kernel, Log: cli.Logger()}
			maps.Copy(opts.Drivers, virtual.Drivers())
			if noDate {
				opts.SystemClock = virtual.NoDate
			}
			ctx, reload := edge.Signals(c.Context())
			opts.Reload = reload
			return edge.Run(ctx, opts)
		},
	}
	command.Flags().BoolVar(&noDate, "date-1970", false, "have the node find its system's date to be 1970, and not kept by NTP")
	return command
}
