package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/internal/cli"
)

func (a *app) dashboard() *cobra.Command {
	return &cobra.Command{
		Use: "dashboard", Short: "Print a link that signs one browser in to the dashboard",
		RunE: func(c *cobra.Command, _ []string) error {
			link, err := client.Do(c.Context(), a.hub, api.MakeSignInLink, api.None{})
			if err != nil {
				return err
			}
			local, _ := os.ReadFile(filepath.Join(a.hub.Home, client.URLFile))
			url := link.At(cmp.Or(strings.TrimSuffix(a.hub.URL, "/"), strings.TrimSpace(string(local))))
			return a.print(map[string]any{"url": url, "expires": link.Expires}, func() { cli.Printf("%s", url) })
		},
	}
}
