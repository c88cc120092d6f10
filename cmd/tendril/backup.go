package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"filippo.io/age"
	"github.com/spf13/cobra"

	"tendril/hub/backup"
	"tendril/hub/cluster"
	"tendril/hub/settings"
	"tendril/internal/bom"
	"tendril/internal/cli"
	"tendril/internal/disk"
	"tendril/internal/store"
	"tendril/nodeproto"
)

const passphraseVariable = "TENDRIL_BACKUP_PASSPHRASE"

func (a *app) backupCommands() []*cobra.Command { return []*cobra.Command{a.backup(), a.restore()} }

func (a *app) backup() *cobra.Command {
	var to []string
	var withPassphrase bool
	command := &cobra.Command{
		Use: "backup FILE", Short: "Save all that the hub has stored, running or not", Args: cobra.ExactArgs(1),
		Long: "Save all that the hub has stored, running or not. The file holds its keys and token, so keep it secret or encrypt it.",
		RunE: func(c *cobra.Command, args []string) error {
			recipients, err := backupRecipients(c.Context(), to, withPassphrase)
			if err != nil {
				return err
			} else if info, err := os.Stat(args[0]); err == nil && !info.Mode().IsRegular() {
				return fmt.Errorf("%s is not a file", args[0])
			}
			err = disk.Fill(args[0], 0o600, func(w io.Writer) error {
				return backup.Seal(w, recipients, func(w io.Writer) error {
					err := a.hub.Backup(c.Context(), w)
					if a.hub.URL == "" && nodeproto.Is(err, nodeproto.CodeOffline) {
						return backUpStopped(c.Context(), w, a.hub.Home)
					}
					return err
				})
			})
			if err != nil {
				return err
			}
			return a.print(map[string]any{"file": args[0], "encrypted": len(recipients) > 0}, func() { cli.Printf("Saved %s.", args[0]) })
		},
	}
	command.Flags().StringSliceVar(&to, "to", nil, "encrypt to this age public `KEY`; it may be repeated")
	command.Flags().BoolVar(&withPassphrase, "passphrase", false, "encrypt with a passphrase, which is asked for or is in $"+passphraseVariable)
	command.MarkFlagsMutuallyExclusive("to", "passphrase")
	return command
}

func backUpStopped(ctx context.Context, w io.Writer, home string) error {
	own, err := settings.Load(home)
	if err != nil {
		return err
	} else if !own.Cluster.IsSet() {
		return backup.WriteStopped(w, own)
	}
	err = cluster.Borrow(ctx, own, func(shared *settings.Hub, db *store.DB) error { return backup.Write(w, shared, db) })
	if nodeproto.Is(err, nodeproto.CodeConflict) {
		return errors.New("this hub is stopped and another of the cluster runs: ask that one for the backup")
	}
	return err
}

func backupRecipients(ctx context.Context, to []string, withPassphrase bool) ([]age.Recipient, error) {
	if withPassphrase {
		phrase, err := secretIn(passphraseVariable).askTwice(ctx, "Passphrase: ")
		if err != nil {
			return nil, err
		}
		recipient, err := age.NewScryptRecipient(phrase)
		return []age.Recipient{recipient}, err
	} else if to == nil {
		return nil, nil
	}
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(to, "\n"))) //nolint:staticcheck // its successor refuses the keys that most people have
	if err != nil {
		return nil, cli.Usage("--to takes a public key as age-keygen prints it, starting with age1")
	}
	return recipients, nil
}

func (a *app) restore() *cobra.Command {
	var identity string
	command := &cobra.Command{
		Use: "restore FILE", Short: "Fill an empty home from a backup", Args: cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			if a.hub.URL != "" {
				return cli.Usage("a restore fills this machine's home, so it takes no --hub")
			}
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			size, err := file.Seek(0, io.SeekEnd)
			if err != nil {
				return err
			}
			plain, size, err := backup.Unseal(file, size, func() ([]age.Identity, error) { return backupIdentities(c.Context(), identity) })
			if err != nil {
				return err
			}
			report, err := backup.Restore(plain, size, a.hub.Home)
			if err != nil {
				return err
			}
			return a.print(report, func() { showRestore(report, a.hub.Home) })
		},
	}
	command.Flags().StringVar(&identity, "identity", "", "the `FILE` with the age key to which the backup was encrypted")
	return command
}

func backupIdentities(ctx context.Context, path string) ([]age.Identity, error) {
	if path == "" {
		phrase, err := secretIn(passphraseVariable).ask(ctx, "The backup is encrypted. Its passphrase: ")
		if err != nil {
			return nil, fmt.Errorf("the backup is encrypted, and no --identity is given; %w", err)
		}
		identity, err := age.NewScryptIdentity(phrase)
		return []age.Identity{identity}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return age.ParseIdentities(bom.NewReader(file))
}

func showRestore(report backup.Report, home string) {
	cli.Printf("Restored the backup of %s into %s. Start it with `tendril hub`, once the old hub has stopped.", when(report.Taken), home)
	var voided []string
	for _, what := range slices.Sorted(maps.Keys(report.Voided)) {
		voided = append(voided, fmt.Sprintf("%s: %d", what, report.Voided[what]))
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			cli.Printf("\n%s\n  %s", title, strings.Join(lines, "\n  "))
		}
	}
	section("Voided:", voided)
	section("To do:", report.ToDo)
	section("What a backup cannot know:", report.Unknown)
}
