package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/calls"
	"tendril/internal/cli"
	"tendril/nodeproto"
)

type callFlags struct {
	on, args, out string
	yes           bool
	concurrency   int
}

func (a *app) call() *cobra.Command {
	var flags callFlags
	command := &cobra.Command{
		Use: "call NODE COMMAND [KEY=VALUE ...]", Short: "Run a command on a node",
		Long: `Run a command on a node, or with --on and no NODE on every node that has some labels.

KEY=@FILE sends a file, and KEY=@@TEXT the text "@TEXT". "tendril nodes describe NODE" lists the commands.`,
		Example: `  tendril call greenhouse camera.snap --out now.jpg
  tendril call greenhouse output.set device=fan value=on for=10m
  tendril call pi system.run --args '{"command":["df","-h"]}' --yes
  tendril call --on lab sensor.read device=temp`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeCall,
		RunE: func(c *cobra.Command, words []string) error {
			switch {
			case c.Flags().Changed("on"):
				return a.callOn(c.Context(), words[0], words[1:], flags)
			case c.Flags().Changed("concurrency"):
				return cli.Usage("--concurrency goes with --on")
			case len(words) < 2:
				return cli.Usage("a node and a command are needed")
			}
			return a.callOne(c.Context(), words[0], words[1], words[2:], flags)
		},
	}
	command.Flags().StringVar(&flags.on, "on", "", "call every node that has all of these `LABELS`, separated by commas")
	command.Flags().IntVar(&flags.concurrency, "concurrency", calls.DefaultConcurrency, "with --on, call at most `N` nodes at a time")
	command.Flags().StringVar(&flags.args, "args", "", "the arguments as a `JSON` object")
	command.Flags().StringVar(&flags.out, "out", "", "save the picture or other media to this `FILE`; with --on, a folder")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "confirm a high-tier command")
	return command
}

func (a *app) arguments(ctx context.Context, pairs []string, flags callFlags) (nodeproto.Args, error) {
	args, pairErr := nodeproto.ParsePairs(pairs)
	extra, jsonErr := nodeproto.ParseArgs([]byte(flags.args))
	if err := errors.Join(pairErr, jsonErr); err != nil {
		return nil, cli.Usage("%v", err)
	}
	for key := range extra {
		if _, twice := args[key]; twice {
			return nil, cli.Usage("%s is given both in --args and as %s=", key, key)
		}
	}
	if err := a.attach(ctx, args); err != nil {
		return nil, err
	}
	maps.Copy(args, extra)
	return args, nil
}

func needsConfirming(r calls.Result) bool { return nodeproto.Is(r.Err(), nodeproto.CodeNeedsConfirm) }

func (a *app) callOne(ctx context.Context, node, command string, pairs []string, flags callFlags) error {
	args, err := a.arguments(ctx, pairs, flags)
	if err != nil {
		return err
	}
	result := a.hub.Call(ctx, node, command, args, flags.yes)
	if needsConfirming(result) && cli.Confirm(ctx, "This %s on %s is high tier. Run it?", command, node) {
		result = a.hub.Call(ctx, node, command, args, true)
	}
	saved := result.Err()
	switch {
	case result.OK && flags.out != "" && result.Media == nil:
		saved = fmt.Errorf("%s ran, but produced no file for --out", command)
	case result.OK && flags.out != "":
		saved = a.save(ctx, result.Media.SHA256, flags.out)
	case result.Media != nil && !a.json:
		noteFile(*result.Media)
	case result.Error != nil:
		saved = fmt.Errorf("%s [%s, %s]", result.Error.Message, result.Error.Code, result.Error.Outcome)
	}
	return errors.Join(saved, a.print(result, func() {
		var text bytes.Buffer
		if result.OK && dataOf(result) == "" {
			cli.Notef("Done.")
		} else if result.OK && json.Indent(&text, result.Data, "", "  ") == nil {
			cli.Printf("%s", &text)
		}
	}))
}

// dataOf is empty for a command that has nothing to say, such as a tap.
func dataOf(r calls.Result) string {
	if string(r.Data) == "null" {
		return ""
	}
	return string(r.Data)
}

func (a *app) callOn(ctx context.Context, command string, pairs []string, flags callFlags) error {
	if flags.concurrency < 1 || flags.concurrency > calls.MaxConcurrency {
		return cli.Usage("--concurrency must be from 1 to %d", calls.MaxConcurrency)
	}
	args, err := a.arguments(ctx, pairs, flags)
	if err != nil {
		return err
	}
	set := calls.Labelled(flags.on)
	set.Concurrency, set.Hold = flags.concurrency, cli.Interactive()
	results, err := a.hub.CallSet(ctx, set, command, args, flags.yes)
	if err != nil {
		return err
	}
	// A hub of the first release holds nothing back, and what it has run must not run again.
	if set.Hold && slices.ContainsFunc(results, needsConfirming) && !slices.ContainsFunc(results, wasSent) {
		if !a.confirmSet(ctx, command, results) {
			return errors.Join(a.print(results, func() {}), errors.New("nothing was run: this is high tier and needs confirmation, so repeat it with --yes"))
		}
		var names []string
		for _, result := range results {
			names = append(names, result.Node)
		}
		set.Digest = calls.Digest(names)
		if results, err = a.hub.CallSet(ctx, set, command, args, true); err != nil {
			return err
		}
	}
	var problems []error
	failed := 0
	for _, result := range results {
		if !result.OK {
			failed++
		} else if flags.out != "" && result.Media != nil {
			problems = append(problems, a.saveIn(ctx, flags.out, result.Node, *result.Media))
		}
	}
	if failed > 0 {
		problems = append(problems, fmt.Errorf("%d of %d nodes failed", failed, len(results)))
	}
	return errors.Join(append(problems, a.print(results, func() {
		cli.Table(results, "NODE\tOK\tRESULT", "", func(r calls.Result) []any {
			return []any{r.Node, r.OK, cmp.Or[any](r.Err(), dataOf(r))}
		})
	}))...)
}

func wasSent(r calls.Result) bool { return r.OK || r.Error.Outcome != nodeproto.NotRun }

// confirmSet names every node that a yes is for, and says which would be left out and why.
func (a *app) confirmSet(ctx context.Context, command string, held []calls.Result) bool {
	const room = 2000
	var names []string
	var others []calls.Result
	for _, result := range held {
		if needsConfirming(result) {
			names = append(names, result.Node)
		} else {
			others = append(others, result)
		}
	}
	cli.Notef("This would run %s on: %s", command, strings.Join(names, ", "))
	if len(others) > 0 {
		cli.Notef("As things stand, it would not run on these. %s", calls.Summary(others, room))
	}
	return cli.Confirm(ctx, "It is high tier. Run it on these %d nodes?", len(names))
}
