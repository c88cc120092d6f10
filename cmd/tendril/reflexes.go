package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/calls"
	"tendril/hub/client"
	"tendril/hub/reflexes"
	"tendril/internal/cli"
	"tendril/internal/config"
	"tendril/internal/disk"
	"tendril/nodeproto"
)

func (a *app) reflexCommands() []*cobra.Command {
	group := &cobra.Command{
		Use: "reflexes", Short: "Manage the rules that nodes run by themselves",
		Long: `Manage the rules that nodes run by themselves. Each command takes a NODE, or --on LABELS instead.

FILE is YAML or JSON: one reflex, a list, or a "reflexes" block as in edge.yaml. "-" is standard input.`,
		Example: `  tendril reflexes test greenhouse too-hot.yaml --since 30d
  tendril reflexes add --on greenhouse too-hot.yaml
  tendril reflexes remove greenhouse too-hot`,
	}
	var job api.ReflexJob
	group.PersistentFlags().StringVar(&job.On, "on", "", "every node that has all of these `LABELS`, separated by commas")
	command := func(name, operand, short string, run func(ctx context.Context, operand string) error) *cobra.Command {
		sub := &cobra.Command{
			Use: strings.TrimSpace(name + " NODE " + operand), Short: short, Args: cobra.ArbitraryArgs,
			RunE: func(c *cobra.Command, words []string) error {
				if !c.Flags().Changed("on") && len(words) > 0 {
					job.Node, words = words[0], words[1:]
				}
				switch {
				case job.Node == "" && job.On == "":
					return cli.Usage("a node or --on LABELS is needed")
				case operand == "" && len(words) == 0:
					return run(c.Context(), "")
				case operand != "" && len(words) == 1:
					return run(c.Context(), words[0])
				}
				return cli.Usage("expected %s, or --on LABELS in place of NODE", c.Use)
			},
		}
		group.AddCommand(sub)
		return sub
	}
	list := command("list", "", "List the reflexes and how each stands",
		func(ctx context.Context, _ string) error { return a.listReflexes(ctx, job) })
	test := command("test", "FILE", "Check reflexes, and say how often they would have fired",
		func(ctx context.Context, path string) error {
			return a.sendReflexes(ctx, api.TestReflexes, job, path, "valid")
		})
	add := command("add", "FILE", "Test reflexes and install them, replacing pushed ones with the same ids",
		func(ctx context.Context, path string) error {
			return a.sendReflexes(ctx, api.AddReflexes, job, path, "added")
		})
	remove := command("remove", "ID", "Remove a pushed reflex",
		func(ctx context.Context, id string) error { return a.removeReflex(ctx, job, id) })
	for _, sub := range []*cobra.Command{test, add} {
		sub.Flags().StringVar(&job.Since, "since", "", "replay from this `TIME`: a period before now, a date, or RFC 3339 (default 7d)")
		sub.Flags().StringVar(&job.Until, "until", "", "replay up to this `TIME` (default now)")
	}
	for _, sub := range []*cobra.Command{add, remove} {
		sub.Flags().BoolVarP(&job.Confirm, "yes", "y", false, "confirm, where a node has made this high tier")
	}
	list.ValidArgsFunction, remove.ValidArgsFunction = a.completeNode, a.completeNode
	return []*cobra.Command{group}
}

// callEach runs a command on the job's nodes.
func (a *app) callEach(ctx context.Context, job api.ReflexJob, command *nodeproto.Spec, args nodeproto.Args) ([]calls.Result, error) {
	if job.Node == "" {
		return a.hub.CallOn(ctx, job.On, command.Name, args, job.Confirm)
	}
	return []calls.Result{a.hub.Call(ctx, job.Node, command.Name, args, job.Confirm)}, nil
}

func (a *app) listReflexes(ctx context.Context, job api.ReflexJob) error {
	results, err := a.callEach(ctx, job, nodeproto.ReflexList, nil)
	if err != nil {
		return err
	}
	all := []reflexes.Listed{}
	for _, result := range results {
		listed, problem := reflexes.List(result)
		if all = append(all, listed...); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", result.Node, problem))
		}
	}
	if err != nil && len(all) == 0 {
		return err
	}
	return errors.Join(err, a.print(all, func() {
		cli.Table(all, "NODE\tID\tSTATUS\tSOURCE\tTRIGGER", "No reflexes.", func(l reflexes.Listed) []any {
			if l.Problem != "" {
				l.Status += ": " + l.Problem
			}
			return []any{l.Node, l.ID, l.Status, l.Source(), l.Trigger()}
		})
	}))
}

func (a *app) removeReflex(ctx context.Context, job api.ReflexJob, id string) error {
	results, err := a.callEach(ctx, job, nodeproto.ReflexRemove, nodeproto.Args{"id": id})
	if err != nil {
		return err
	}
	for _, result := range results {
		if result.Error != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", result.Node, result.Error))
		} else if !a.json {
			cli.Printf("%s: %s removed", result.Node, id)
		}
	}
	return errors.Join(err, a.print(results, func() {}))
}

func readReflexes(path string) (*reflexes.File, error) {
	input, name := os.Stdin, "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input, name = file, path
	}
	text, err := disk.ReadAll(input, name, config.MaxSize)
	if err != nil {
		return nil, err
	}
	return reflexes.ParseFile(name, text)
}

func (a *app) sendReflexes(ctx context.Context, e api.Endpoint[api.ReflexJob, []reflexes.Outcome], job api.ReflexJob, path, done string) error {
	if err := pinTimes(&job.Since, &job.Until); err != nil {
		return err
	}
	file, err := readReflexes(path)
	if err != nil {
		return err
	}
	job.Reflexes = file.Reflexes
	outcomes, err := client.Do(ctx, a.hub, e, job)
	if err != nil {
		return err
	}
	for _, o := range outcomes {
		if !o.OK {
			err = errors.Join(err, fmt.Errorf("%s: %s: %s", o.Node, o.ID, file.Locate(o)))
		} else if !a.json {
			cli.Printf("%s: %s %s: it %s", o.Node, o.ID, done, o)
		}
	}
	return errors.Join(err, a.print(outcomes, func() {}))
}
