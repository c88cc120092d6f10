package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/approvals"
	"tendril/internal/cli"
	"tendril/nodeproto"
)

func (a *app) approvals() *cobra.Command {
	group := &cobra.Command{Use: "approvals", Short: "Answer what agents ask to do"}
	waiting := completeFrom(a, api.ListApprovals, func(r approvals.Request) string { return r.ID })
	var approval api.Approval
	approve := &cobra.Command{
		Use: "approve ID", Short: "Approve a request", Args: cobra.ExactArgs(1), ValidArgsFunction: waiting,
		RunE: func(c *cobra.Command, args []string) error {
			approval.ID = args[0]
			if a.hub.Owner != nil {
				if err := a.signApproval(c.Context(), &approval); err != nil {
					return err
				}
			}
			return a.approve(c, approval)
		},
	}
	approve.Flags().BoolVarP(&approval.Confirm, "yes", "y", false, "give both yeses that a high-tier request needs")
	approve.Flags().TextVar(&approval.For, "for", nodeproto.Duration(0), "also approve the same command on the same device for this `PERIOD`")

	group.AddCommand(a.signing(approve), a.allow(), a.keygen(),
		&cobra.Command{
			Use: "list", Short: "List the requests that are waiting",
			RunE: func(c *cobra.Command, _ []string) error {
				return ask(a, c, api.ListApprovals, api.None{}, func(requests []approvals.Request) {
					cli.Table(requests, "ID\tFROM\tREQUEST", "Nothing is waiting.", func(r approvals.Request) []any { return []any{r.ID, r.By, r} })
				})
			},
		},
		&cobra.Command{
			Use: "deny ID", Short: "Deny a request", Args: cobra.ExactArgs(1), ValidArgsFunction: waiting,
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, api.Deny, api.Identified{ID: args[0]}, func(r approvals.Request) { cli.Printf("Denied: %s", r) })
			},
		},
		&cobra.Command{
			Use: "standing", Short: "List the standing approvals",
			RunE: func(c *cobra.Command, _ []string) error {
				return ask(a, c, api.ListStanding, api.None{}, func(all []approvals.Standing) {
					cli.Table(all, "ID\tNODE\tDEVICE\tCOMMANDS\tUNTIL", "There are no standing approvals.", func(s approvals.Standing) []any {
						return []any{s.ID, s.Node, s.Device, strings.Join(s.Commands, " "), when(s.Expires)}
					})
				})
			},
		},
		&cobra.Command{
			Use: "revoke ID", Short: "End a standing approval", Args: cobra.ExactArgs(1),
			ValidArgsFunction: completeFrom(a, api.ListStanding, func(s approvals.Standing) string { return s.ID }),
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, api.RevokeStanding, api.Identified{ID: args[0]}, func(api.None) { cli.Printf("Revoked %s.", args[0]) })
			},
		},
	)
	return group
}

// approve asks a person at a terminal for the second yes, if one is needed.
func (a *app) approve(c *cobra.Command, approval api.Approval) error {
	show := func(r approvals.Request) { cli.Printf("Approved: %s", r) }
	err := ask(a, c, api.Approve, approval, show)
	if confirmed(c.Context(), err) {
		return ask(a, c, api.Approve, approval, show)
	}
	return err
}

// confirmed reports whether err is for want of a yes that the person then gives. The
// hub's last clause says how to give one without a terminal, and is left out.
func confirmed(ctx context.Context, err error) bool {
	if !nodeproto.Is(err, nodeproto.CodeNeedsConfirm) {
		return false
	}
	need := err.Error()
	if advice := strings.LastIndex(need, ": "); advice > 0 {
		need = need[:advice]
	}
	return cli.Confirm(ctx, "%s. Confirm?", need)
}

func (a *app) allow() *cobra.Command {
	var allowance api.Allowance
	command := &cobra.Command{
		Use: "allow NODE COMMAND... --for PERIOD", Short: "Approve medium-tier commands in advance, for a period",
		Example: "  tendril approvals allow greenhouse output.set --device fan --for 8h\n  tendril approvals allow 'lab-*' 'output.*' --for 1d",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: a.completeNode,
		RunE: func(c *cobra.Command, args []string) error {
			allowance.Node, allowance.Commands = args[0], args[1:]
			return ask(a, c, api.Allow, allowance, func(s approvals.Standing) { cli.Printf("%s allows %s", s.ID, s) })
		},
	}
	command.Flags().StringVar(&allowance.Device, "device", "", "only on this `DEVICE`")
	command.Flags().TextVar(&allowance.For, "for", nodeproto.Duration(0), "how long, as a `PERIOD` such as 30m or 7d")
	_ = command.MarkFlagRequired("for")
	return command
}
