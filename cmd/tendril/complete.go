package main

import (
	"slices"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/fleet"
	"tendril/nodeproto"
)

// completeFrom completes a first argument from a list that the hub has. With no
// hub to ask it offers nothing.
func completeFrom[In, Item any](a *app, e api.Endpoint[In, []Item], name func(Item) string) cobra.CompletionFunc {
	return func(c *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			var everything In
			items, _ := client.Do(c.Context(), a.hub, e, everything)
			for _, item := range items {
				names = append(names, name(item))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeNode(c *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFrom(a, api.ListNodes, func(n fleet.Node) string { return n.Name })(c, args, typed)
}

// completeCall offers a node, then its commands, then a command's arguments.
func (a *app) completeCall(c *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeNode(c, args, typed)
	}
	node, err := client.Do(c.Context(), a.hub, api.GetNode, api.Named{Node: args[0]})
	if err != nil || len(args) == 1 {
		return node.Commands, cobra.ShellCompDirectiveNoFileComp
	}
	offers := node.Manifest.Commands
	if i := slices.IndexFunc(offers, func(o nodeproto.Offer) bool { return o.Name == args[1] }); i >= 0 {
		for _, device := range offers[i].Devices {
			words = append(words, "device="+device)
		}
		for _, param := range offers[i].Params() {
			words = append(words, param.Name+"=")
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
