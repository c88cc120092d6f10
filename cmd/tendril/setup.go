package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/cluster"
	"tendril/hub/settings"
	"tendril/hub/setup"
	"tendril/internal/cli"
	"tendril/internal/home"
)

func (a *app) setupCommands() []*cobra.Command {
	return []*cobra.Command{a.setup(), a.agents(), a.importCommand()}
}

// onThisMachine refuses --hub for a command that works on the home's own files.
func (a *app) onThisMachine() error {
	if a.hub.URL != "" {
		return cli.Usage("this command works on the hub's own files; run it there, without --hub")
	}
	return nil
}

// localSettings reads the config for a command that needs no running hub.
func (a *app) localSettings() (*settings.Hub, error) {
	if err := a.onThisMachine(); err != nil {
		return nil, err
	}
	return cluster.Load(a.hub.Home)
}

func (a *app) setup() *cobra.Command {
	options := setup.Options{Say: cli.Notef, Settings: map[string]string{}}
	var pairs []string
	command := &cobra.Command{
		Use: "setup", Short: "Choose a model, a chat app and an owner",
		Long: `Choose a model, a chat app and an owner. Each is tried out, and then saved in the config.

It asks for what the flags and the config leave open, but only at a terminal. Run it
again to add or change something. A value of the form '${NAME}' is saved as it is, and
read from the environment whenever the config is.`,
		Example: `  tendril setup
  tendril setup --model ollama/qwen3:4b --channel telegram --set 'token=${TELEGRAM_TOKEN}' --owner 123456`,
		RunE: func(c *cobra.Command, _ []string) error {
			if err := a.onThisMachine(); err != nil {
				return err
			}
			for _, setting := range pairs {
				key, value, found := strings.Cut(setting, "=")
				if options.Settings[key] = value; !found || key == "" || options.Channel == "" {
					return cli.Usage("--set takes KEY=VALUE, and goes with --channel")
				}
			}
			if cli.Interactive() {
				options.Asker = newPrompter()
			}
			result, err := setup.Run(c.Context(), home.Hub(), options)
			if err != nil {
				return err
			}
			return a.print(result, func() {
				_, err := client.Do(c.Context(), a.hub, api.GetStatus, api.None{})
				showSetup(result, err == nil)
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Model, "model", "", "the first agent's model, as `PROVIDER/MODEL`, or none")
	flags.StringVar(&options.API, "api", "", "the provider's `PROTOCOL`, if it is not a well-known one")
	flags.StringVar(&options.URL, "url", "", "the provider's `ADDRESS`")
	flags.StringVar(&options.Key, "key", "", "the provider's `KEY`")
	flags.StringVar(&options.Channel, "channel", "", "the chat app's `TYPE`: "+setup.Platforms()+", or none")
	flags.StringArrayVar(&pairs, "set", nil, "a `KEY=VALUE` of that type, such as its token (may be repeated)")
	flags.StringVar(&options.Owner, "owner", "", "your `ID` on the channel, or CHANNEL:ID")
	flags.DurationVar(&options.Wait, "wait", 0, "without --owner, wait this `LONG` for you to send a new channel a code")
	return command
}

func showSetup(r setup.Result, running bool) {
	cli.Printf("\nModel:    %s\nChannels: %s\nOwners:   %s\n", cmp.Or(r.Model, "none; add one with --model"),
		cmp.Or(strings.Join(r.Channels, ", "), "none; add one with --channel"), cmp.Or(strings.Join(r.Owners, ", "), "none; add one with --owner"))
	next := "tendril chat"
	if len(r.Owners) > 0 {
		next = "write to the bot"
	}
	if running {
		cli.Printf("The hub is running, and takes this up by itself. Next: %s.", next)
	} else {
		cli.Printf("Next: run tendril hub, and then %s.", next)
	}
}
