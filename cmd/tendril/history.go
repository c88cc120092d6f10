package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/history"
	"tendril/hub/history/export"
	"tendril/internal/cli"
	"tendril/nodeproto"
)

// refollowEvery is the pause between tries to reach a hub that was lost.
const refollowEvery = 200 * time.Millisecond

func (a *app) historyCommands() []*cobra.Command {
	return []*cobra.Command{a.events(), a.readings(), a.history()}
}

// pinTimes rewrites since and until as RFC 3339, so that they mean what they do
// in this machine's zone and at this moment.
func pinTimes(since, until *string) error {
	span, err := history.ParseSpan(*since, *until, time.Now())
	if err != nil {
		return cli.Usage("%v", err)
	}
	for text, t := range map[*string]time.Time{since: span.Since, until: span.Until} {
		if !t.IsZero() {
			*text = t.Format(time.RFC3339Nano)
		}
	}
	return nil
}

// dated shows a time, after a tilde if it is an estimate.
func dated(t time.Time, estimated bool) string {
	if estimated {
		return "~" + when(t)
	}
	return when(t)
}

func (a *app) events() *cobra.Command {
	var query api.EventQuery
	command := &cobra.Command{
		Use: "events", Short: "List what has happened on the nodes, oldest first",
		Example: `  tendril events --node greenhouse --since 2h
  tendril events --name 'cam.*' --follow
  tendril events --limit 0 --json > events.jsonl`,
		RunE: func(c *cobra.Command, _ []string) error {
			if query.Limit < 0 {
				return cli.Usage("the limit cannot be negative; 0 is all")
			} else if query.Since != "" && !c.Flags().Changed("limit") {
				query.Limit = 0
			}
			if err := pinTimes(&query.Since, &query.Until); err != nil {
				return err
			}
			return a.showEvents(c.Context(), query)
		},
	}
	flags := command.Flags()
	flags.StringVar(&query.Node, "node", "", "only the events of this `NODE`")
	flags.StringVar(&query.Name, "name", "", "only events with this `NAME`, or a pattern such as 'cam.*'")
	flags.IntVar(&query.Limit, "limit", 100, "only the last so many; 0 is all, as is the default with --since")
	flags.BoolVarP(&query.Follow, "follow", "f", false, "go on with events as they arrive, even across a restart of the hub")
	flags.StringVar(&query.Since, "since", "", "from this `TIME`: a period before now (2h, 7d), a date, or RFC 3339")
	flags.StringVar(&query.Until, "until", "", "up to this `TIME`")
	_ = command.RegisterFlagCompletionFunc("node", a.completeNode) // the flag is declared above
	return command
}

func (a *app) showEvents(ctx context.Context, query api.EventQuery) error {
	// If nothing is listed, following begins where the log ended before the listing.
	end, err := client.Do(ctx, a.hub, api.GetEventHead, api.None{})
	if err != nil {
		return err
	}
	last := ""
	show := func(event history.Event) error {
		last = event.ID
		return a.print(event, func() {
			cli.Printf("%s  %s  %s  %s", dated(event.Time, event.Estimated), event.Node, event.Name, event.Data)
		})
	}
	stored := query
	stored.Follow = false
	if err := client.Follow(ctx, a.hub, api.ListEvents, stored, show); err != nil {
		return err
	} else if !query.Follow && last == "" && !a.json {
		cli.Notef("No events.")
	}
	noted := ""
	for query.Limit = 0; query.Follow; {
		query.After = cmp.Or(last, end.After)
		err := client.Follow(ctx, a.hub, api.ListEvents, query, show)
		if ctx.Err() != nil {
			return nil // an interrupt is how following ends
		} else if err != nil && !nodeproto.Is(err, nodeproto.CodeOffline) {
			return err
		}
		if at := cmp.Or(last, end.After); at != noted {
			noted = at
			cli.Notef("Lost the hub; waiting for it to come back.")
		}
		time.Sleep(refollowEvery)
	}
	return nil
}

func (a *app) readings() *cobra.Command {
	return &cobra.Command{
		Use: "readings NODE", Short: "Show the latest value of each of a node's readings",
		Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNode,
		RunE: func(c *cobra.Command, args []string) error {
			return ask(a, c, api.GetReadings, api.Named{Node: args[0]}, func(all []history.Reading) {
				cli.Table(all, "READING\tVALUE\tTIME", "This node has no device with readings.", func(r history.Reading) []any {
					value, at := export.Quantity(r.Value, r.Unit), ""
					if !r.Available {
						value = "(" + r.Reason + ")"
					}
					if r.Time != nil {
						at = dated(*r.Time, r.Estimated)
					}
					return []any{r.Name, value, at}
				})
			})
		},
	}
}

func (a *app) history() *cobra.Command {
	var query api.HistoryQuery
	var asCSV bool
	command := &cobra.Command{
		Use: "history NODE [READING ...]", Short: "List a node's past readings",
		Long: `List a node's past readings: every sample, or with --step or --points the mean, minimum
and maximum of each stretch of time. A device's id stands for all of its readings.`,
		Example: `  tendril history greenhouse temp --since 2h
  tendril history greenhouse temp soil --since 30d --step 1d
  tendril history greenhouse --since 2027-01-01 --until 2027-02-01 --step 1h --csv > january.csv`,
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeNode,
		RunE: func(c *cobra.Command, args []string) error {
			query.Node, query.Readings = args[0], strings.Join(args[1:], ",")
			if asCSV && a.json {
				return cli.Usage("choose either --csv or --json")
			} else if _, err := history.ParsePeriod(cmp.Or(query.Step, "0")); err != nil {
				return cli.Usage("step: %v", err)
			} else if err := pinTimes(&query.Since, &query.Until); err != nil {
				return err
			}
			if asCSV {
				return a.exportHistory(c.Context(), query)
			}
			return a.showHistory(c.Context(), query)
		},
	}
	flags := command.Flags()
	flags.StringVar(&query.Since, "since", "", "from this `TIME`: a period before now (2h, 7d), a date, or RFC 3339 (default a day before --until)")
	flags.StringVar(&query.Until, "until", "", "up to this `TIME` (default now)")
	flags.StringVar(&query.Step, "step", "", "sum up each `PERIOD`, such as 5m or 1d")
	flags.IntVar(&query.Points, "points", 0, "choose the step that gives at most so many rows for each reading")
	flags.BoolVar(&asCSV, "csv", false, "print CSV")
	command.MarkFlagsMutuallyExclusive("step", "points")
	return command
}

func (a *app) exportHistory(ctx context.Context, query api.HistoryQuery) error {
	sheet := export.NewCSV(os.Stdout)
	err := client.Follow(ctx, a.hub, api.GetHistory, query, sheet.Write)
	if err != nil && sheet.Empty() {
		return err
	}
	return errors.Join(err, sheet.Close())
}

func (a *app) showHistory(ctx context.Context, query api.HistoryQuery) error {
	asked, _ := history.ParsePeriod(query.Step)
	none := true
	err := client.Follow(ctx, a.hub, api.GetHistory, query, func(p history.Point) error {
		if step := time.Duration(p.Seconds * float64(time.Second)); none && query.Points == 0 && step > asked+time.Millisecond {
			cli.Notef("Finer history has expired for part of this time, so each row covers %s.", history.FormatPeriod(step))
		}
		none = false
		return a.print(p, func() { cli.Printf("%s  %s  %s", dated(p.Time, p.Estimated), p.Name, export.Describe(p)) })
	})
	if err == nil && none && !a.json {
		cli.Notef("No readings in that time.")
	}
	return err
}
