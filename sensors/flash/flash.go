// Package flash is the driver for a microcontroller on one of the node's serial ports.
// It writes to the board only through its makers' tools.
package flash

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"sync"

	"tendril/firmware-tools/micropython/enrol"
	"tendril/internal/config"
	"tendril/nodeproto"
	"tendril/nodeproto/flashproto"
	"tendril/sensors"
	"tendril/sensors/child"
	"tendril/sensors/tty"
)

const maxBundle, maxImage = 256 << 10, 16 << 20

type options struct {
	Port  string           `json:"port"`
	Board flashproto.Model `json:"board"`
	WiFi  enrol.WiFi       `json:"wifi"`
	// Drive is where a Pico's UF2 drive gets mounted. Without it, picotool writes the image.
	Drive string `json:"drive"`
}

type flasher struct {
	options
	busy sync.Mutex
}

// Open implements [sensors.Opener].
func Open(c sensors.Config) (sensors.Device, error) {
	f := new(flasher)
	if err := c.Decode(&f.options); err != nil {
		return nil, err
	}
	port, err := tty.Settings{Port: f.Port}.Resolve(c.Dir)
	if f.Port = port.Port; f.Drive != "" {
		if f.Drive = config.Path(c.Dir, f.Drive); f.Board != flashproto.PicoW {
			return nil, errors.New("only a pico-w has a drive")
		}
	}
	return f, errors.Join(err, f.Board.Check(), f.WiFi.Check())
}

func (*flasher) Fields() []nodeproto.Field { return nil }

func (*flasher) Close() error { return nil }

func (f *flasher) Commands() []sensors.Command {
	return []sensors.Command{sensors.Handle(flashproto.Flash, f.flash)}
}

func (f *flasher) flash(ctx context.Context, args flashproto.FlashArgs, req sensors.Request) (sensors.Reply, error) {
	if !f.busy.TryLock() {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "the board on %s is being written", f.Port)
	}
	defer f.busy.Unlock()
	bundle, err := f.fetchBundle(ctx, req, args.Bundle)
	if err != nil {
		return sensors.Reply{}, err
	}
	command, remove, err := child.Prepare()
	if err != nil {
		return sensors.Reply{}, err
	}
	defer remove()
	b := bench{options: f.options, command: command}
	if err := enrol.Files(bundle.Files).Write(filepath.Join(command.Dir, codeDir)); err != nil {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	if err := needs("mpremote"); err != nil {
		return sensors.Reply{}, err
	}
	if args.Image.SHA256 != "" {
		image, err := fetch(ctx, req, args.Image, maxImage)
		if err == nil {
			err = b.writeImage(ctx, image, bundle.Invite != "")
		}
		if err != nil {
			return sensors.Reply{}, err
		}
	}
	return sensors.Reply{Data: map[string]string{"name": bundle.Name}}, b.install(ctx, bundle)
}

func (f *flasher) fetchBundle(ctx context.Context, req sensors.Request, file nodeproto.Blob) (bundle flashproto.Bundle, err error) {
	text, err := fetch(ctx, req, file, maxBundle)
	switch {
	case err != nil:
	case json.Unmarshal(text, &bundle) != nil || bundle.Version != flashproto.BundleVersion:
		err = nodeproto.Refuse(nodeproto.CodeBadArgs, "this node cannot read the bundle: make it with `tendril firmware flash` of the node's version")
	case bundle.Model != f.Board:
		err = nodeproto.Refuse(nodeproto.CodeBadArgs, "the files are for board: %.20s, and the node's file says that %s has board: %s", bundle.Model, f.Port, f.Board)
	}
	return bundle, err
}

func fetch(ctx context.Context, req sensors.Request, file nodeproto.Blob, limit int64) ([]byte, error) {
	if file.Size > limit {
		return nil, nodeproto.Refuse(nodeproto.CodeTooLarge, "the file is %d bytes; the limit is %d", file.Size, limit)
	}
	content, err := req.Fetch(ctx, file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, limit))
}

// install joins as late as it can, so that a board which does not answer leaves no node behind.
// The board stays paused until the last file is there, so half a copy never runs.
func (b bench) install(ctx context.Context, bundle flashproto.Bundle) error {
	secrets := b.WiFi.Files()
	if bundle.Invite == "" {
		if err := b.checkIdentity(ctx, bundle.Name); err != nil {
			return err
		}
	}
	if err := b.pause(ctx); err != nil {
		return err
	}
	if err := b.copy(ctx, codeDir); err != nil {
		return err
	}
	if bundle.Invite != "" {
		identity, err := enrol.Join(ctx, bundle.Invite, bundle.Name)
		if err != nil {
			return nodeproto.Fail(nodeproto.CodeFailed, "%v", err)
		}
		maps.Copy(secrets, identity)
	}
	if secrets.Write(filepath.Join(b.command.Dir, secretDir)) != nil || b.copy(ctx, secretDir) != nil {
		// What mpremote said is withheld: a confused board echoes what it was sent.
		return nodeproto.Fail(nodeproto.CodeFailed, "the board's key or Wi-Fi password could not be copied: flash it again with --replace")
	}
	return b.resume(ctx)
}

// checkIdentity keeps one board's config, with its pins, off another.
func (b bench) checkIdentity(ctx context.Context, name string) error {
	printed, err := b.mpremote(ctx, "exec", fmt.Sprintf("try: print(open(%q).read())\nexcept OSError: pass", enrol.IdentityFile))
	if err != nil {
		return err
	}
	var identity struct{ Name string }
	if json.Unmarshal([]byte(printed), &identity) != nil || identity.Name != name {
		return nodeproto.Fail(nodeproto.CodeConflict, "the hub has a node called %s, and the board on %s is not it: choose another name, or give it that one's place with --replace", name, b.Port)
	}
	return nil
}
