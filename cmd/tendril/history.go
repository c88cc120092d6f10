package main

import "github.com/spf13/cobra"

func (a *app) historyCommands() []*cobra.Command { return nil }
