// Command tendril-edge makes a machine a node.
package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	_ "time/tzdata" // small boards often have no zone files

	"github.com/spf13/cobra"

	"tendril/edge"
	"tendril/edge/clock"
	"tendril/edge/link"
	"tendril/edge/update"
	"tendril/internal/cli"
	"tendril/internal/home"
	"tendril/internal/redact"
	"tendril/nodeproto"
)

func main() { cli.Main(commandTree()) }

func commandTree() *cobra.Command {
	root := &cobra.Command{
		Use:   "tendril-edge",
		Short: "Make this machine a Tendril node",
		Long: `Make this machine a Tendril node.

Join a hub once, list the devices in edge.yaml, then run. Everything is kept in
$TENDRIL_EDGE_HOME (default ~/.tendril-edge).`,
	}
	root.AddCommand(join(), run(), check(), emit())
	root.AddCommand(serviceCommands()...)
	root.AddCommand(hubCommands()...)
	addAsk(root)
	return root
}

func options() edge.Options {
	return edge.Options{Home: home.Edge(), Drivers: edge.Drivers(), SystemClock: clock.Kernel, Log: cli.LoggerTo(redact.Default.Writer(os.Stderr))}
}

func run() *cobra.Command {
	return &cobra.Command{
		Use: "run", Short: "Run the node in the foreground",
		Long: "Run the node in the foreground. Saving edge.yaml, or SIGHUP, reloads it; a wrong one leaves the old one running.",
		RunE: func(c *cobra.Command, _ []string) error {
			ctx, hangups := edge.Signals(c.Context())
			opts := options()
			opts.Updater = update.Launch(ctx, opts.Home, opts.Log)
			opts.Reload = hangups
			return edge.Run(ctx, opts)
		},
	}
}

func join() *cobra.Command {
	host, _ := os.Hostname()
	name, _, _ := strings.Cut(host, ".")
	command := &cobra.Command{
		Use: "join INVITE", Short: `Join the hub that printed INVITE with "tendril nodes invite"`, Args: cobra.MinimumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			invite, err := nodeproto.ParseInvite(strings.Join(args, ""))
			if err != nil {
				return err
			}
			applicant := link.Applicant{Name: name, AnyName: !c.Flags().Changed("name"), Settings: linkSettings()}
			name, pending, err := link.Join(c.Context(), home.Edge(), invite, applicant)
			if err != nil {
				return err
			}
			next := "List its devices in %s, then start it with `tendril-edge run`."
			if err := edge.WriteStarter(home.Edge()); errors.Is(err, os.ErrExist) {
				next = "It keeps %s. Start it with `tendril-edge run`."
			} else if err != nil {
				return err
			}
			cli.Printf("Joined as %s.", name)
			if pending {
				cli.Notef("It is waiting for `tendril nodes approve %s` on the hub.", name)
			}
			cli.Notef(next, filepath.Join(home.Edge(), edge.ConfigFile))
			return nil
		},
	}
	command.Flags().StringVar(&name, "name", name, "what the hub calls this node, unless the invite replaces one")
	return command
}

// linkSettings goes on past a config that is wrong, which need not keep a device from its hub.
func linkSettings() link.Settings {
	settings, err := edge.LinkSettings(home.Edge())
	if err != nil {
		cli.Notef("Going on without the link settings: %v", err)
	}
	return settings
}

func check() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "check", Short: "Validate edge.yaml and show the hardware",
		RunE: func(c *cobra.Command, _ []string) error {
			opts := options()
			opts.Updater = update.Launch(c.Context(), opts.Home, opts.Log) // the version that would run is the one to ask
			report, err := edge.Check(c.Context(), opts)
			if err != nil {
				return err
			} else if asJSON {
				return cli.JSON(report)
			}
			show(report)
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return command
}

func show(report edge.Report) {
	cli.Printf("The config is valid.")
	if report.Name == "" {
		cli.Printf("This node has not joined a hub.")
	} else {
		cli.Printf("This is %s, of the hub at %s.", report.Name, strings.Join(report.Hub, ", "))
	}
	if report.Halted {
		cli.Printf("It is halted.")
	}
	cli.Printf("Commands: %s", strings.Join(report.Commands, " "))
	if len(report.Reflexes) > 0 {
		cli.Printf("Reflexes: %s", strings.Join(report.Reflexes, " "))
	}
	cli.Table(report.Devices, "\nDEVICE\tDRIVER\tSTATE\tDETAIL", "No devices are configured.", func(f edge.Finding) []any {
		return []any{f.ID, f.Driver, map[bool]string{true: "ok", false: "unavailable"}[f.Available], f.Detail}
	})
	if len(report.Suggestions) > 0 {
		cli.Printf("\nAlso attached; paste under \"devices:\" what you want to offer:\n  - %s", strings.Join(report.Suggestions, "\n  - "))
	}
}
