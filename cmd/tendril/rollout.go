package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"tendril/firmware-tools/rollout"
	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/rollouts"
	"tendril/internal/cli"
	"tendril/nodeproto"
	"tendril/nodeproto/updateproto"
)

func (a *app) rolloutCommands() []*cobra.Command {
	group := &cobra.Command{Use: "rollout", Short: "Update the nodes that have some labels, a few at a time"}
	group.AddCommand(a.rolloutStart())
	group.AddCommand(a.steeringCommands()...)
	return []*cobra.Command{a.publish(), a.releases(), group}
}

func (a *app) rolloutStart() *cobra.Command {
	var in api.ReleaseRollout
	var orders []string
	command := &cobra.Command{
		Use: "start VERSION --on LABELS", Short: "Roll a published release out: a canary first, then waves",
		Example: "  tendril firmware rollout start 1.4.0 --on greenhouse\n  tendril firmware rollout start 1.4.0 --on lab --wave 25 --max-failures 2 --soak 10m --yes --detach",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: a.completeVersion(),
	}
	start := a.spreading(command, &in.Spread)
	command.RunE = func(c *cobra.Command, args []string) (err error) {
		in.Version = args[0]
		if in.Orders, err = readSigned(orders...); err != nil {
			return err
		}
		return start(func() (rollouts.Status, error) { return client.Do(c.Context(), a.hub, api.RollOutRelease, in) })
	}
	flags := command.Flags()
	flags.TextVar(&in.Within, "within", nodeproto.Duration(updateproto.DefaultWithin), "the `PERIOD` in which the release must prove itself on a node")
	flags.TextVar(&in.Steady, "steady", nodeproto.Duration(0), "the `PERIOD` for which it must stay connected and healthy to do so; 0s leaves it to the node, which takes 10s")
	flags.StringArrayVar(&orders, "order", nil, "a `FILE` with a signed order, for nodes that run a newer version")
	return command
}

// spreading gives a command the flags that fill in spread. The function that it returns
// shows the plan, gets the person's yes, and follows the rollout; post sends spread to the hub.
func (a *app) spreading(command *cobra.Command, spread *api.Spread) func(post func() (rollouts.Status, error)) error {
	usual, flags := rollout.Default, command.Flags()
	spread.Soak = new(nodeproto.Duration)
	flags.StringVar(&spread.On, "on", "", "every node that has all of these `LABELS`, separated by commas")
	flags.IntVar(&spread.Canary, "canary", usual.Canary, "how many nodes of each kind go first")
	flags.IntVar(&spread.Wave, "wave", usual.Wave, "how many nodes go together after that")
	flags.IntVar(&spread.MaxFailures, "max-failures", usual.MaxFailures, "how many of those may fail without stopping it")
	flags.TextVar(spread.Soak, "soak", usual.Soak, "the `PERIOD` for which a wave must keep the change before the next begins")
	flags.TextVar(&spread.Patience, "patience", usual.Patience, "the `PERIOD` of silence after which a node counts as failed")
	flags.BoolVar(&spread.DryRun, "dry-run", false, "only show what it would do")
	flags.BoolVarP(&spread.Confirm, "yes", "y", false, "confirm it, for all of the nodes")
	follow := a.following(command)
	_ = command.MarkFlagRequired("on")

	return func(post func() (rollouts.Status, error)) error {
		plan := rollout.Plan{Canary: spread.Canary, Wave: spread.Wave, MaxFailures: spread.MaxFailures, Soak: *spread.Soak, Patience: spread.Patience}
		if err := plan.Check(); err != nil {
			return cli.Usage("%v", err)
		}
		dryRun := spread.DryRun
		spread.DryRun = true
		preview, err := post()
		if err != nil {
			return err
		} else if dryRun {
			return a.print(preview, func() { showPlan(preview, cli.Printf) })
		}
		showPlan(preview, cli.Notef)
		spread.DryRun, spread.Confirm = false, spread.Confirm || cli.Confirm(command.Context(), "This is high tier. Start it?")
		return follow(post())
	}
}

// following gives a command --detach, and returns what it does with the hub's answer.
func (a *app) following(command *cobra.Command) func(rollouts.Status, error) error {
	detach := command.Flags().Bool("detach", false, "return at once, and leave the rollout to the hub")
	return func(status rollouts.Status, err error) error {
		if err != nil {
			return err
		} else if *detach {
			return a.print(status, func() { cli.Printf("%s", headline(status)) })
		}
		return a.followRollout(command.Context(), status)
	}
}

// steeringCommands work on any rollout, whatever it carries.
func (a *app) steeringCommands() []*cobra.Command {
	simple := func(use, short string, e api.Endpoint[api.Identified, rollouts.Status]) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, RunE: func(c *cobra.Command, args []string) error {
			return ask(a, c, e, api.Identified{ID: args[0]}, func(s rollouts.Status) { cli.Printf("%s", headline(s)) })
		}}
	}
	commands := []*cobra.Command{
		a.rolloutStatus(), a.rolloutResume(), a.rolloutBack(),
		simple("pause ID", "Send nothing more until it is resumed", api.PauseRollout),
		simple("cancel ID", "Give up on the nodes that still wait", api.CancelRollout),
	}
	for _, command := range commands {
		command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), completeFrom(a, api.ListRollouts, func(s rollouts.Status) string { return s.ID })
	}
	return append(commands, &cobra.Command{
		Use: "list", Short: "List the rollouts",
		RunE: func(c *cobra.Command, _ []string) error {
			return ask(a, c, api.ListRollouts, api.None{}, showRollouts)
		},
	})
}

func (a *app) rolloutStatus() *cobra.Command {
	command := &cobra.Command{Use: "status ID", Short: "Show a rollout, node by node"}
	follow := command.Flags().BoolP("follow", "f", false, "show its progress until it has nothing more to do, and exit with 1 if it failed")
	command.RunE = func(c *cobra.Command, args []string) error {
		status, err := client.Do(c.Context(), a.hub, api.GetRollout, api.Identified{ID: args[0]})
		if err != nil {
			return err
		} else if *follow {
			return a.followRollout(c.Context(), status)
		}
		return a.print(status, func() { showRollout(status) })
	}
	return command
}

func (a *app) rolloutResume() *cobra.Command {
	var in api.Resumption
	command := &cobra.Command{Use: "resume ID", Short: "Go on after a pause, or past the failures that stopped it"}
	command.Flags().BoolVar(&in.Retry, "retry", false, "try the nodes that failed again")
	command.Flags().BoolVarP(&in.Confirm, "yes", "y", false, "confirm going on after a stop, or a retry")
	follow := a.following(command)
	command.RunE = func(c *cobra.Command, args []string) error {
		in.ID = args[0]
		return follow(confirming(c.Context(), a, api.ResumeRollout, &in, &in.Confirm))
	}
	return command
}

func (a *app) rolloutBack() *cobra.Command {
	var in api.Reversal
	command := &cobra.Command{
		Use: "back ID", Aliases: []string{"rollback"}, Short: "Return each node that a rollout changed to what it had before",
		Example: "  tendril firmware rollout back a3k2m5qx --order back.order",
	}
	orders := command.Flags().StringArray("order", nil, "a `FILE` with a signed order to go back; one for each version to go back to")
	command.Flags().BoolVarP(&in.Confirm, "yes", "y", false, "confirm it, for all of the nodes")
	follow := a.following(command)
	command.RunE = func(c *cobra.Command, args []string) (err error) {
		in.ID = args[0]
		if in.Orders, err = readSigned(*orders...); err != nil {
			return err
		}
		return follow(confirming(c.Context(), a, api.RollBack, &in, &in.Confirm))
	}
	return command
}

// confirming calls an endpoint, and again if it needs a yes that the person then gives.
func confirming[In any](ctx context.Context, a *app, e api.Endpoint[In, rollouts.Status], in *In, confirm *bool) (rollouts.Status, error) {
	status, err := client.Do(ctx, a.hub, e, *in)
	if confirmed(ctx, err) {
		*confirm = true
		return client.Do(ctx, a.hub, e, *in)
	}
	return status, err
}

// followRollout waits out a hub that is restarting, as the rollout does.
func (a *app) followRollout(ctx context.Context, status rollouts.Status) error {
	const every, patience = 250 * time.Millisecond, 5 * time.Minute
	cli.Notef("Following the rollout %s. Ctrl-C leaves it to the hub.", status.ID)
	show, heard, seen := progress(status), time.Now(), lastSeen{}
	for seen.expects(status) || !status.Idle() {
		select {
		case <-ctx.Done():
			return errors.New("no longer following; the rollout goes on: `tendril firmware rollout pause " + status.ID + "` holds it")
		case <-time.After(every):
		}
		next, err := client.Do(ctx, a.hub, api.GetRollout, api.Identified{ID: status.ID})
		if err == nil {
			status, heard = next, time.Now()
			show(status)
		} else if ctx.Err() == nil && (!nodeproto.Is(err, nodeproto.CodeOffline) || time.Since(heard) > patience) {
			return err
		}
	}
	return errors.Join(a.print(status, func() { showEnd(status) }), status.Err())
}

// lastSeen is when each node was last there to be worked on.
type lastSeen map[string]time.Time

// expects reports whether the rollout waits for a node that has only just left, as all do when the hub restarts.
func (seen lastSeen) expects(status rollouts.Status) (soon bool) {
	const reconnect = time.Minute
	for _, n := range status.Nodes {
		if n.Away == "" {
			seen[n.Node] = time.Now()
		} else if status.Phase == rollout.Running && time.Since(seen[n.Node]) < reconnect {
			soon = true
		}
	}
	return soon
}
