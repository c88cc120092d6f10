package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/cluster"
	"tendril/hub/cluster/volume"
	"tendril/hub/settings"
	"tendril/internal/cli"
	"tendril/internal/pause"
)

const (
	drainWithin = time.Minute
	drainPoll   = 100 * time.Millisecond
)

func (a *app) clusterCommands() []*cobra.Command {
	group := &cobra.Command{Use: "cluster", Short: "Run several hubs as one"}
	group.AddCommand(
		&cobra.Command{
			Use: "status", Short: "Show the hubs, and which one leads", RunE: a.clusterStatus,
			Long: "Show the hubs, and which one leads. It needs no quorum, and exits with 1 if anything needs mending.",
		},
		&cobra.Command{
			Use: "drain HUB", Short: "Move a hub's work and nodes to the others, until it restarts", Args: cobra.ExactArgs(1), RunE: a.drainHub,
			Long: `Move a hub's work and nodes to the others, and wait until that is done. Running turns
and calls get 10 seconds to end; other turns resume on the next leader. The hub takes
no part again until it restarts, or is the last one left. SIGTERM drains a hub too.`,
		},
		&cobra.Command{
			Use: "move", Short: "Bring a single hub's data into a new cluster", RunE: a.moveToCluster,
			Long: `Bring a single hub's data into a new cluster. Stop the hub, add the section "cluster" to its
config, and run this before any hub of the cluster has started. Nodes need not join again.`,
		},
	)
	return []*cobra.Command{group}
}

func (a *app) clusterStatus(c *cobra.Command, _ []string) error {
	status, err := client.Do(c.Context(), a.hub, api.GetCluster, api.None{})
	if err != nil {
		return err
	} else if len(status.Problems) > 0 {
		err = errors.New(strings.Join(status.Problems, "\n"))
	}
	return errors.Join(a.print(status, func() {
		cli.Table(status.Hubs, "HUB\tSTATE\tNODES\tVERSION\tSTARTED\tADDRESSES", "", func(h api.ClusterHub) []any {
			return []any{h.Name, h.State, h.Nodes, h.Version, when(h.Started), strings.Join(h.Addresses, " ")}
		})
		if status.Leader != "" {
			cli.Printf("Term %d is led by %s.", status.Term, status.Leader)
		}
		for _, warning := range status.Warnings {
			cli.Notef("Warning: %s", warning)
		}
	}), err)
}

func (a *app) drainHub(c *cobra.Command, args []string) error {
	ctx, cancel := context.WithTimeout(c.Context(), drainWithin)
	defer cancel()
	name := args[0]
	_, err := client.Do(ctx, a.hub, api.DrainHub, api.NamedHub{Hub: name})
	if err != nil {
		return err
	}
	for pause.For(ctx, drainPoll) == nil {
		status, _ := client.Do(ctx, a.hub, api.GetCluster, api.None{}) // it may fail during the takeover
		drained := slices.ContainsFunc(status.Hubs, func(h api.ClusterHub) bool { return h.Name == name && h.State == api.HubDrained })
		if drained && status.Leader != "" && status.Leader != name {
			return a.print(status, func() { cli.Printf("%s is drained and can be restarted. %s leads.", name, status.Leader) })
		}
	}
	return fmt.Errorf("%s is not drained yet: see `tendril cluster status`", name)
}

func (a *app) moveToCluster(c *cobra.Command, _ []string) error {
	if a.hub.URL != "" {
		return cli.Usage("this moves the hub's files, so run it on the hub's machine")
	}
	from, err := settings.Load(a.hub.Home)
	switch {
	case err != nil:
		return err
	case !from.Cluster.IsSet():
		return fmt.Errorf("%s has no section \"cluster\" yet", settings.Path(from.Home))
	}
	config, err := cluster.ReadToConnect(from)
	if err != nil {
		return err
	} else if err := cluster.MoveIn(c.Context(), config); err != nil {
		return err
	}
	aside := filepath.Join(config.Home, volume.Aside)
	return a.print(map[string]string{"shared": config.Dir, "aside": aside}, func() {
		cli.Printf("The store is in NATS and the files are in %s. Start the hubs; once they serve, %s can go.", config.Dir, aside)
	})
}
