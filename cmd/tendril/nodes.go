package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/fleet"
	"tendril/internal/cli"
	"tendril/nodeproto"
)

// namesOn lists the nodes that have all of labels. No labels, or no such node, is an error.
func (a *app) namesOn(ctx context.Context, labels string) (names []string, _ error) {
	nodes, err := client.Do(ctx, a.hub, api.ListNodes, api.NodeFilter{On: labels})
	if err != nil {
		return nil, err
	} else if len(nodes) == 0 || len(api.Labelled{On: labels}.Labels()) == 0 {
		return nil, nodeproto.Refuse(nodeproto.CodeUnknownNode, "no node has the labels %q", labels)
	}
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names, nil
}

func (a *app) nodes() *cobra.Command {
	group := &cobra.Command{Use: "nodes", Short: "Add, list and remove devices"}
	var filter api.NodeFilter
	list := &cobra.Command{
		Use: "list", Short: "List the nodes",
		RunE: func(c *cobra.Command, _ []string) error {
			if c.Flags().Changed("on") {
				if _, err := a.namesOn(c.Context(), filter.On); err != nil {
					return err
				}
			}
			return ask(a, c, api.ListNodes, filter, func(nodes []fleet.Node) {
				none := "No nodes. `tendril nodes invite` adds one."
				if filter != (api.NodeFilter{}) {
					none = "No nodes match."
				}
				cli.Table(nodes, "NAME\tSTATE\tVERSION\tLABELS\tCOMMANDS", none, func(n fleet.Node) []any {
					return []any{n.Name, n.State(), n.Version, strings.Join(n.Labels, ","), strings.Join(n.Commands, " ")}
				})
			})
		},
	}
	list.Flags().StringVar(&filter.On, "on", "", "only nodes with all of these `LABELS`, separated by commas")
	list.Flags().StringVar(&filter.Version, "version", "", "only nodes that run this `VERSION`, such as 1.4.0, 1.4.* or '<1.4.0'")
	list.Flags().StringVar(&filter.State, "state", "", "only nodes in this `STATE`: "+strings.Join(fleet.States, ", "))

	act := func(use, short, done string, e api.Endpoint[api.Named, api.None], complete cobra.CompletionFunc) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: complete,
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, e, api.Named{Node: args[0]}, func(api.None) { cli.Printf("%s %s.", done, args[0]) })
			},
		}
	}
	waiting := completeFrom(a, api.ListPending, func(n fleet.Node) string { return n.ID })
	group.AddCommand(list, a.invite(), a.invites(), a.labelNodes(), a.renameNode(), a.rotateKeys(), a.trustNode(),
		&cobra.Command{
			Use: "describe NODE", Short: "Show a node's devices and commands", Args: cobra.ExactArgs(1), ValidArgsFunction: a.completeNode,
			RunE: func(c *cobra.Command, args []string) error {
				return ask(a, c, api.GetNode, api.Named{Node: args[0]}, describe)
			},
		},
		&cobra.Command{
			Use: "pending", Short: "List the nodes that wait for approval",
			RunE: func(c *cobra.Command, _ []string) error {
				return ask(a, c, api.ListPending, api.None{}, func(nodes []fleet.Node) {
					cli.Table(nodes, "ID\tNAME\tSINCE\tFROM\tPLATFORM\tCOMMANDS", "No node is waiting.", func(n fleet.Node) []any {
						return []any{n.ID, n.Name, when(n.Joined), cmp.Or(n.Address, "an invite"), n.Platform, strings.Join(n.Commands, " ")}
					})
				})
			},
		},
		act("approve ID", "Admit a pending node, by id or name", "Approved", api.ApproveNode, waiting),
		act("reject ID", "Forget a pending node, by id or name", "Rejected", api.RejectNode, waiting),
		act("revoke NODE", "Cut a node off at once and forget its key", "Revoked", api.RevokeNode, a.completeNode),
	)
	return group
}

func (a *app) invite() *cobra.Command {
	var options api.InviteOptions
	command := &cobra.Command{
		Use: "invite", Short: "Print an invite that admits one node, or several",
		Example: "  tendril nodes invite\n  tendril-edge join INVITE --name greenhouse   # on the new node",
		RunE: func(c *cobra.Command, _ []string) error {
			if options.Uses < 1 {
				return nodeproto.Refuse(nodeproto.CodeBadArgs, "--uses must be 1 or more")
			}
			return ask(a, c, api.Invite, options, func(i api.Invitation) {
				cli.Printf("%s", i.Invite)
				if options.Replace != "" {
					cli.Notef("%s keeps its old key until the new device joins. Reflexes to be pushed to that: %s.", options.Replace, cmp.Or(strings.Join(i.Reflexes, ", "), "none"))
					cli.Notef("A microcontroller takes no invite: use `tendril firmware flash %s FILE --replace`.", options.Replace)
				}
				if cli.Interactive() {
					cli.Notef("\nOn the new node, before %s: tendril-edge join INVITE --name %s\nIt will look for this hub at %s.",
						when(i.Expires), cmp.Or(options.Replace, "NAME"), strings.Join(i.Addresses, ", "))
				}
			})
		},
	}
	command.Flags().TextVar(&options.Expires, "expires", nodeproto.Duration(fleet.DefaultInviteLife), "how long the invite lasts, as a `PERIOD` such as 10m or 7d")
	command.Flags().IntVar(&options.Uses, "uses", 1, "admit up to `N` nodes")
	command.Flags().StringVar(&options.Replace, "replace", "", "give the new device the place of this `NODE`, with its history, labels and reflexes")
	command.Flags().BoolVar(&options.Hold, "hold", false, `make the node wait for "tendril nodes approve" after it joins`)
	command.Flags().StringSliceVar(&options.Addresses, "address", nil, "the `HOST:PORT` at which the node reaches this hub, if not at the hub's own addresses")
	return command
}

func (a *app) invites() *cobra.Command {
	list := &cobra.Command{
		Use: "invites", Short: "List the invites that can still admit a node", Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			return ask(a, c, api.ListInvites, api.None{}, func(invites []fleet.OpenInvite) {
				cli.Table(invites, "ID\tUSED\tOF\tEXPIRES\tHOLD\tREPLACES\tBY", "No invite is open.", func(i fleet.OpenInvite) []any {
					return []any{i.ID, i.Used, i.Uses, when(i.Expires), i.Hold, i.Replaces, i.By}
				})
			})
		},
	}
	list.AddCommand(&cobra.Command{
		Use: "withdraw ID", Short: "Make an invite useless; nodes that have joined with it stay", Args: cobra.ExactArgs(1),
		ValidArgsFunction: completeFrom(a, api.ListInvites, func(i fleet.OpenInvite) string { return i.ID }),
		RunE: func(c *cobra.Command, args []string) error {
			return ask(a, c, api.WithdrawInvite, api.InviteRef{ID: args[0]}, func(api.None) { cli.Printf("Withdrew %s.", args[0]) })
		},
	})
	return list
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

func describe(n fleet.Node) {
	m := n.Manifest
	cli.Printf("%s: %s (%s)", n.Name, n.State(), cmp.Or(n.Address, n.Reason, "not seen since the hub started"))
	cli.Printf("%s on %s, key %s, labels: %s\n", m.Software, m.Platform, cmp.Or(n.Key, n.ID), strings.Join(n.Labels, ", "))
	if n.Clone != nil {
		cli.Printf("Since %s a second device, at %s, has its key; see `tendril doctor`.\n", when(n.Clone.Since), n.Clone.Address)
	}
	cli.Table(m.Devices, "DEVICE\tDRIVER\tREADINGS\tWRITABLE\tABOUT", "No devices.", func(d nodeproto.Device) []any {
		var fields []string
		for _, field := range d.Fields {
			fields = append(fields, strings.TrimSpace(field.Name+" "+field.Unit))
		}
		return []any{d.ID, d.Driver, strings.Join(fields, ", "), d.Writable, d.About}
	})
	cli.Printf("")
	cli.Table(m.Commands, "COMMAND\tDEFAULT TIER\tARGUMENTS\tDOES", "No commands.", func(o nodeproto.Offer) []any {
		return []any{o.Name, o.Tier, o.Usage(), o.Summary}
	})
	if len(m.Rules) > 0 {
		cli.Printf("")
		cli.Table(m.Rules, "RULE FOR\tDEVICE\tARGV\tTIER", "", func(r nodeproto.Rule) []any {
			return []any{r.Command, r.Device, strings.Join(r.Argv, " "), r.Tier}
		})
	}
}
