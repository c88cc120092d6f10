package main

import (
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/alerts"
	"tendril/hub/api"
	"tendril/hub/rules/live"
	"tendril/internal/cli"
)

func (a *app) alertCommands() []*cobra.Command { return []*cobra.Command{a.alerts(), a.rules()} }

func (a *app) alerts() *cobra.Command {
	var filter api.AlertFilter
	list := &cobra.Command{
		Use: "list", Short: "List the open alerts",
		RunE: func(c *cobra.Command, _ []string) error {
			return ask(a, c, api.ListAlerts, filter, func(all []alerts.Alert) {
				cli.Table(all, "ID\tNAME\tSTATE\tOPENED\tCOUNT\tTEXT", "No alert is open.", func(alert alerts.Alert) []any {
					firstLine, _, _ := strings.Cut(alert.Text, "\n")
					return []any{alert.ID, alert.Name, alert.State, when(alert.Opened), alert.Count, firstLine}
				})
			})
		},
	}
	list.Flags().BoolVar(&filter.All, "all", false, "list the latest closed ones too")

	group := &cobra.Command{Use: "alerts", Short: "See and answer alerts"}
	group.AddCommand(list,
		&cobra.Command{
			Use: "ack ID", Short: "Stop an alert's reminders; given a name, those of every alert with it", Args: cobra.ExactArgs(1),
			ValidArgsFunction: completeFrom(a, api.ListAlerts, func(alert alerts.Alert) string { return alert.ID }),
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, api.AckAlert, api.Identified{ID: args[0]}, func(answered []alerts.Alert) {
					for _, alert := range answered {
						cli.Printf("Acknowledged %s (%s).", alert.ID, alert.Name)
					}
				})
			},
		},
		&cobra.Command{
			Use: "test CHANNEL[:RECIPIENT]", Short: "Send a test message now, and say why if it fails", Args: cobra.ExactArgs(1),
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, api.TestChannel, api.Addressed{To: args[0]}, func(api.None) { cli.Printf("The channel has taken the message.") })
			},
		},
	)
	return group
}

func (a *app) rules() *cobra.Command {
	return &cobra.Command{
		Use: "rules", Short: "Say how each rule and alert in the hub's config stands",
		RunE: func(c *cobra.Command, _ []string) error {
			return ask(a, c, api.ListRules, api.None{}, func(all []live.Status) {
				cli.Table(all, "ID\tKIND\tSTATUS\tPROBLEM", "The hub's config has no rules and no alerts.", func(s live.Status) []any {
					return []any{s.ID, s.Kind, s.Status, s.Problem}
				})
			})
		},
	}
}
