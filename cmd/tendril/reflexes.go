package main

import "github.com/spf13/cobra"

func (a *app) reflexCommands() []*cobra.Command { return nil }
