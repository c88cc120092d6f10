package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tendril/hub/doctor"
	"tendril/hub/skillset"
	"tendril/internal/cli"
	"tendril/skills"
	"tendril/skills/install"
	"tendril/skills/scan"
)

func (a *app) skillCommands() []*cobra.Command {
	group := &cobra.Command{Use: "skills", Short: "List, check and install skills; needs no running hub"}
	group.AddCommand(a.listSkills(), a.skillInfo(), a.checkSkills(), a.installSkill(), a.updateSkills(), a.removeSkill())
	return []*cobra.Command{group}
}

// withSkills gives c the flag --agent, and runs show on that agent's skills.
func (a *app) withSkills(c *cobra.Command, show func(view *skillset.View, args []string) error) *cobra.Command {
	agent := c.Flags().String("agent", "", "the agent's `ID`; by default the first")
	c.RunE = func(_ *cobra.Command, args []string) error {
		hub, err := a.localSettings()
		if err != nil {
			return err
		}
		view, err := skillset.Look(hub, *agent)
		if err != nil {
			return err
		}
		return show(view, args)
	}
	return c
}

func (a *app) withShelf(do func(c *cobra.Command, shelf install.Shelf, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		hub, err := a.localSettings()
		if err != nil {
			return err
		}
		shelf, err := skillset.Shelf(hub)
		if err != nil {
			return err
		}
		return do(c, shelf, args)
	}
}

func (a *app) listSkills() *cobra.Command {
	return a.withSkills(&cobra.Command{Use: "list", Short: "List the skills, and why any cannot be used"}, func(view *skillset.View, _ []string) error {
		return a.print(view.All, func() {
			cli.Table(view.All, "NAME\tSOURCE\tREADY\tABOUT", "There are no skills.", func(s skillset.Status) []any {
				if !s.Eligible {
					return []any{s.Name, s.Source, "no", s.Reason}
				}
				return []any{s.Name, s.Source, "yes", s.Summary(80)}
			})
		})
	})
}

func (a *app) skillInfo() *cobra.Command {
	return a.withSkills(&cobra.Command{Use: "info NAME", Short: "Show a skill and what it needs", Args: cobra.ExactArgs(1)}, func(view *skillset.View, args []string) error {
		s, err := view.Find(args[0])
		if err != nil {
			return err
		}
		info := struct {
			skillset.Status
			Homepage  string         `json:"homepage,omitempty"`
			Needs     skills.Needs   `json:"needs"`
			Variables []string       `json:"variables,omitempty"`
			Scan      []scan.Finding `json:"scan,omitempty"`
		}{s, s.Skill.Homepage, s.Skill.Needs, s.Variables(), s.Scan()}
		return a.print(info, func() {
			for _, row := range [][]string{
				{"Name", s.Name}, {"About", s.Summary(len(s.Description))}, {"State", cmp.Or(s.Reason, "ready")}, {"Source", s.Source}, {"File", s.Location},
				{"Homepage", info.Homepage}, {"OS", strings.Join(info.Needs.OS, " or ")},
				{"Programs", strings.Trim(strings.Join(info.Needs.Bins, ", ")+", "+strings.Join(info.Needs.AnyBins, " or "), ", ")},
				append([]string{"Variables"}, info.Needs.Env...), append([]string{"Settings"}, info.Needs.Config...), append([]string{"Is given"}, info.Variables...),
				append([]string{"Shadows"}, s.Shadows...), append([]string{"Warnings"}, s.Warnings...), {"Scan", scan.Join(info.Scan)},
			} {
				if value := strings.Join(row[1:], ", "); value != "" {
					cli.Printf("%-10s %s", row[0], value)
				}
			}
		})
	})
}

func (a *app) checkSkills() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Scan every skill, and report those that are skipped or differ from the lock file",
		RunE: func(*cobra.Command, []string) error {
			hub, err := a.localSettings()
			if err != nil {
				return err
			}
			found := append([]doctor.Finding{}, skillset.Findings(hub, true)...)
			err = a.print(found, func() {
				cli.Table(found, "SEVERITY\tSUBJECT\tPROBLEM\tREMEDY", "Nothing is wrong with the skills.", func(f doctor.Finding) []any {
					return []any{f.Severity, f.Subject, f.Problem, f.Remedy}
				})
			})
			if err == nil && slices.ContainsFunc(found, func(f doctor.Finding) bool { return f.Severity != doctor.Info }) {
				err = errors.New("some skills need attention")
			}
			return err
		},
	}
}

func consentFlags(c *cobra.Command, consent *install.Consent) *cobra.Command {
	c.Flags().BoolVar(&consent.Overwrite, "force", false, "replace what is there, local edits too")
	c.Flags().BoolVar(&consent.Unsafe, "allow-unsafe", false, "go ahead whatever the scan finds")
	return c
}

func (a *app) installSkill() *cobra.Command {
	var source install.Source
	var consent install.Consent
	c := &cobra.Command{
		Use: "install SOURCE", Short: "Install a skill from a folder, a zip or tar.gz file or its URL, or a git URL", Args: cobra.ExactArgs(1),
		RunE: a.withShelf(func(c *cobra.Command, shelf install.Shelf, args []string) error {
			source.From = args[0]
			record, err := shelf.Install(c.Context(), source, consent)
			if err != nil {
				return err
			}
			return a.print(record, func() {
				cli.Printf("Installed %s. `tendril skills info %s` says whether it is ready.", record.Name, record.Folder)
			})
		}),
	}
	c.Flags().StringVar(&source.Path, "path", "", "the skill's `FOLDER` in a source that holds several")
	c.Flags().StringVar(&source.Ref, "ref", "", "a git branch, tag or full commit id")
	return consentFlags(c, &consent)
}

func (a *app) updateSkills() *cobra.Command {
	type result struct {
		Name    string `json:"name"`
		Changed bool   `json:"changed"`
		Error   string `json:"error,omitempty"`
	}
	var consent install.Consent
	return consentFlags(&cobra.Command{
		Use: "update [NAME ...]", Short: "Fetch installed skills again; with no name, all of them", Args: cobra.ArbitraryArgs,
		RunE: a.withShelf(func(c *cobra.Command, shelf install.Shelf, names []string) error {
			if len(names) == 0 {
				records, err := shelf.Records()
				if err != nil {
					return err
				}
				for _, r := range records {
					names = append(names, r.Folder)
				}
			}
			results := []result{}
			var failures error
			for _, name := range names {
				r := result{Name: name}
				var err error
				if r.Changed, err = shelf.Update(c.Context(), name, consent); err != nil {
					r.Error, failures = err.Error(), errors.Join(failures, fmt.Errorf("%s: %w", name, err))
				}
				results = append(results, r)
			}
			return errors.Join(failures, a.print(results, func() {
				cli.Table(results, "NAME\tRESULT", "No skill has been installed.", func(r result) []any {
					switch {
					case r.Error != "":
						return []any{r.Name, "failed"}
					case r.Changed:
						return []any{r.Name, "updated"}
					}
					return []any{r.Name, "up to date"}
				})
			}))
		}),
	}, &consent)
}

func (a *app) removeSkill() *cobra.Command {
	var consent install.Consent
	c := &cobra.Command{
		Use: "remove NAME", Short: "Remove an installed skill", Args: cobra.ExactArgs(1),
		RunE: a.withShelf(func(c *cobra.Command, shelf install.Shelf, args []string) error {
			record, err := shelf.Remove(c.Context(), args[0], consent)
			if err != nil {
				return err
			}
			return a.print(record, func() { cli.Printf("Removed %s.", record.Name) })
		}),
	}
	c.Flags().BoolVar(&consent.Overwrite, "force", false, "remove it even if it has been edited")
	return c
}
