package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"tendril/internal/cli"
	benchmarks "tendril/simulations/bench"
)

func bench() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "bench [NAME ...]", Short: "Measure Tendril beside its peers", Args: cobra.ArbitraryArgs, ValidArgs: benchmarks.Names(),
		Long: `Measure Tendril beside its peers, and say which targets are met.

"make bench" builds the programs and installs the peers first. PicoClaw is measured
if PICOCLAW_BIN names its binary. A missed target is not a failure; a wrong answer is.

Benchmarks: ` + strings.Join(benchmarks.Names(), " "),
		RunE: func(c *cobra.Command, names []string) error {
			report, err := benchmarks.Run(c.Context(), names)
			switch {
			case len(report.Rows) == 0:
			case asJSON:
				err = errors.Join(err, cli.JSON(report))
			default:
				cli.Printf("%s", report.Markdown())
			}
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return command
}
