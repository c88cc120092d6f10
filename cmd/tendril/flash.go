package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/spf13/cobra"

	"tendril/firmware-tools/micropython"
	"tendril/firmware-tools/micropython/enrol"
	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/internal/cli"
	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/nodeproto/flashproto"
)

type flashFlags struct {
	via, device, image, out string
	addresses               []string
	yes, replace            bool
}

func (a *app) flashCommands() []*cobra.Command {
	var flags flashFlags
	command := &cobra.Command{
		Use: "flash NAME FILE", Short: "Make an ESP32 or Pico W a node",
		Long: `Make an ESP32 or Pico W the node NAME, with the devices that FILE lists.

If the hub already has NAME, the board keeps its key and gets new firmware and config.
With --replace it gets a new key and that node's place, and the old key is shut out.`,
		Example: `  tendril firmware flash garage garage.yaml --via bench --image ESP32_GENERIC.bin
  tendril firmware flash garage garage.yaml --out garage-files`,
		Args: cobra.ExactArgs(2),
		RunE: func(c *cobra.Command, args []string) error { return a.flash(c.Context(), args[0], args[1], flags) },
	}
	command.Flags().StringVar(&flags.via, "via", "", "the `NODE` that the board is plugged into")
	command.Flags().StringVar(&flags.device, "device", "", "that node's flash device, if it has several")
	command.Flags().StringVar(&flags.image, "image", "", "first write MicroPython from this .bin or .uf2 `FILE`")
	command.Flags().StringVar(&flags.out, "out", "", "write the files to this new `FOLDER`, for copying by hand")
	command.Flags().StringSliceVar(&flags.addresses, "address", nil, "the `HOST:PORT` at which a new board reaches the hub")
	command.Flags().BoolVar(&flags.replace, "replace", false, "give this board the place of the node NAME, with its history and labels")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "confirm this high-tier command")
	return []*cobra.Command{command}
}

func (a *app) flash(ctx context.Context, name, path string, flags flashFlags) error {
	if (flags.via == "") == (flags.out == "") || flags.out != "" && flags.image+flags.device != "" {
		return cli.Usage("give either --via, perhaps with --device and --image, or --out")
	}
	_, missing := os.Stat(path)
	file, err := config.Load(path, config.Env{})
	if err = cmp.Or(missing, err); err != nil {
		return err
	}
	bundle, err := micropython.Pack(name, file)
	if err != nil {
		return err
	}
	node, err := client.Do(ctx, a.hub, api.GetNode, api.Named{Node: name})
	isNew := nodeproto.Is(err, nodeproto.CodeUnknownNode) && !flags.replace
	joins := isNew || flags.replace
	switch {
	case err != nil && !isNew:
		return err
	case joins:
		terms := api.InviteOptions{Expires: nodeproto.Duration(15 * time.Minute), Addresses: flags.addresses}
		if flags.replace {
			terms.Replace = name
		}
		invitation, err := client.Do(ctx, a.hub, api.Invite, terms)
		if err != nil {
			return err
		}
		// After a failure it would lie unspent in the hub's files.
		defer func() {
			_, _ = client.Do(context.WithoutCancel(ctx), a.hub, api.WithdrawInvite, api.InviteRef{ID: invitation.ID})
		}()
		bundle.Invite = invitation.Invite
	case len(flags.addresses) > 0:
		return fmt.Errorf("%s has joined, and keeps its addresses: to change them, add --replace", name)
	case node.FirstName != "": // which the board still goes by
		if bundle, err = micropython.Pack(node.FirstName, file); err != nil {
			return err
		}
	}
	next := fmt.Sprintf("Wrote the board. `tendril nodes describe %s` shows when it is online.", name)
	switch wifi := file.Key("wifi"); {
	case flags.out != "":
		err = unpackBundle(ctx, bundle, wifi, flags.out)
		next = fmt.Sprintf("Copy what is in %s to the board, and then delete it: it holds secrets.", flags.out)
		if !joins {
			next += fmt.Sprintf("\nThe hub already has %s, so there is no key here: these files work only on that board. For a new one, add --replace.", name)
		}
	case wifi.IsSet():
		err = wifi.Errorf("with --via, wifi belongs to the flash device in the edge.yaml of %s, so that the password does not pass through the hub", flags.via)
	default:
		err = a.flashVia(ctx, bundle, flags)
	}
	if err != nil {
		return err
	}
	return a.print(map[string]any{"name": name, "joined": joins}, func() { cli.Printf("%s", next) })
}

func (a *app) flashVia(ctx context.Context, bundle flashproto.Bundle, flags flashFlags) error {
	args := nodeproto.Args{}
	if flags.device != "" {
		args["device"] = flags.device
	}
	packed, err := json.Marshal(bundle)
	if err == nil && flags.image != "" {
		args["image"], err = a.upload(ctx, flags.image)
	}
	if err == nil {
		args["bundle"], err = a.hub.Upload(ctx, bytes.NewReader(packed), "application/json")
	}
	if err != nil {
		return err
	}
	result := a.hub.Call(ctx, flags.via, flashproto.Flash.Name, args, flags.yes)
	if needsConfirming(result) && cli.Confirm(ctx, "This overwrites the board on %s. Go on?", flags.via) {
		result = a.hub.Call(ctx, flags.via, flashproto.Flash.Name, args, true)
	}
	return result.Err()
}

func unpackBundle(ctx context.Context, bundle flashproto.Bundle, section config.Section, dir string) error {
	var wifi enrol.WiFi
	if err := cmp.Or(section.Decode(&wifi), section.Wrap(wifi.Check())); err != nil {
		return err
	}
	// The folder comes first, so that no key is made which cannot be kept.
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	files := wifi.Files()
	maps.Copy(files, bundle.Files)
	if bundle.Invite != "" {
		identity, err := enrol.Join(ctx, bundle.Invite, bundle.Name)
		if err != nil {
			return errors.Join(err, os.Remove(dir))
		}
		maps.Copy(files, identity)
	}
	return files.Write(dir)
}
