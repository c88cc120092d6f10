package main

import "github.com/spf13/cobra"

func (a *app) alertCommands() []*cobra.Command { return nil }
