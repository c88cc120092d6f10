package main

import (
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"tendril/hub/access"
	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/memory"
	"tendril/hub/memory/index"
	"tendril/hub/turn"
	"tendril/internal/cli"
	"tendril/nodeproto"
)

func (a *app) memoryCommands() []*cobra.Command {
	var of api.MemoryOf
	command := &cobra.Command{Use: "memory", Short: "Search an agent's notes, with or without a running hub"}
	command.PersistentFlags().StringVar(&of.Agent, "agent", "", "the agent's `ID`; the first one by default")
	command.AddCommand(a.searchMemory(&of), a.reindexMemory(&of), a.rateMemory(&of))
	return []*cobra.Command{command}
}

// askMemory calls an endpoint. If this machine's hub is not running, it calls direct instead.
func askMemory[In, Out any](a *app, c *cobra.Command, agent string, e api.Endpoint[In, Out], in In, direct func(*memory.Memory) (Out, error)) (Out, error) {
	out, err := client.Do(c.Context(), a.hub, e, in)
	if a.hub.URL != "" || !nodeproto.Is(err, nodeproto.CodeOffline) {
		return out, err
	}
	hub, err := a.localSettings()
	if err != nil {
		return out, err
	}
	entry, err := hub.Agent(agent)
	if err != nil {
		return out, err
	}
	m, err := memory.New(hub, entry, nil, cli.Logger())
	if err != nil {
		return out, err
	}
	defer m.Close()
	return direct(m)
}

func (a *app) searchMemory(of *api.MemoryOf) *cobra.Command {
	var limit int
	command := &cobra.Command{
		Use: "search QUERY...", Short: "Find passages in the notes, best first", Args: cobra.MinimumNArgs(1),
		Example: "  tendril memory search spare key\n  tendril memory search --agent work --limit 20 --json 'ZX-4471'",
		RunE: func(c *cobra.Command, args []string) error {
			query := api.MemoryQuery{MemoryOf: *of, Query: strings.Join(args, " "), Limit: limit}
			if strings.TrimSpace(query.Query) == "" {
				return cli.Usage("the query is empty")
			} else if limit < 1 || limit > memory.MaxHits {
				return cli.Usage("the limit must be from 1 to %d", memory.MaxHits)
			}
			hits, err := askMemory(a, c, of.Agent, api.SearchMemory, query, func(m *memory.Memory) ([]memory.Hit, error) {
				return m.Search(c.Context(), turn.Message{From: access.Operator}, memory.Query{Text: query.Query, Limit: limit})
			})
			if err != nil {
				return err
			}
			return a.print(hits, func() { showPassages(hits) })
		},
	}
	command.Flags().IntVar(&limit, "limit", memory.DefaultHits, "the most passages to show")
	return command
}

func showPassages(hits []memory.Hit) {
	if len(hits) == 0 {
		cli.Notef("No note matches.")
	}
	for _, hit := range hits {
		expired := ""
		if hit.Expired {
			expired = "  expired"
		}
		cli.Printf("%s:%d  score %.2f  id %s%s", cli.Clean(hit.Path), hit.Line, hit.Score, hit.ID, expired)
		for line := range strings.SplitSeq(hit.Text, "\n") {
			cli.Printf("    %s", cli.Clean(line))
		}
	}
}

func (a *app) reindexMemory(of *api.MemoryOf) *cobra.Command {
	return &cobra.Command{
		Use: "reindex", Short: "Build the index afresh from the notes", Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			summary, err := askMemory(a, c, of.Agent, api.ReindexMemory, *of, func(m *memory.Memory) (index.Summary, error) { return m.Reindex(c.Context()) })
			if err != nil {
				return err
			}
			return a.print(summary, func() {
				cli.Printf("Files: %d (%s). Passages: %d.", summary.Files, humanize.IBytes(uint64(summary.Bytes)), summary.Passages)
				for _, problem := range summary.Problems {
					cli.Printf("Left out: %s", cli.Clean(problem))
				}
			})
		},
	}
}

func (a *app) rateMemory(of *api.MemoryOf) *cobra.Command {
	return &cobra.Command{
		Use: "rate helped|ignored ID...", Short: "Rank passages higher or lower from now on", Args: cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			rating := api.MemoryRating{MemoryOf: *of, Verdict: memory.Verdict(args[0]), Passages: args[1:]}
			done, err := askMemory(a, c, of.Agent, api.RateMemory, rating, func(m *memory.Memory) (api.None, error) {
				return api.None{}, m.Rate(rating.Verdict, rating.Passages...)
			})
			if nodeproto.Is(err, nodeproto.CodeBadArgs) {
				return cli.Usage("%v", err)
			} else if err != nil {
				return err
			}
			return a.print(done, func() { cli.Printf("Recorded.") })
		},
	}
}
