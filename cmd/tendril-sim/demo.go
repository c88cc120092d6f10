package main

import (
	"github.com/spf13/cobra"

	"tendril/internal/home"
	"tendril/simulations/demo"
)

func runDemo() *cobra.Command {
	opts := demo.Options{Home: home.Hub()}
	command := &cobra.Command{
		Use: "demo", Short: "Run a hub, this machine and a virtual greenhouse until Ctrl-C",
		Long: "Run a hub in $TENDRIL_HOME (default ~/.tendril), this machine and a virtual greenhouse until Ctrl-C.",
		RunE: func(c *cobra.Command, _ []string) error { return demo.Run(c.Context(), opts) },
	}
	command.Flags().StringVar(&opts.Pull, "pull", demo.DefaultModel, "the `MODEL` to download if Ollama has none with tools; --pull= downloads nothing")
	return command
}
