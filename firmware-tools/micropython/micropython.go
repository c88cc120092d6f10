// Package micropython holds the node for microcontrollers, which is the Python
// under board/, and turns an owner's file into what a board needs to run it.
// Whatever can be worked out here is, because a board has little memory.
package micropython

import (
	"embed"
	"errors"
	"io/fs"
	"strings"

	"tendril/internal/config"
	"tendril/internal/guardfile"
	"tendril/internal/version"
	"tendril/nodeproto"
	"tendril/nodeproto/flashproto"
)

//go:embed board/main.py board/tendril/*.py
var source embed.FS

// maxDevices leaves a Pico W the memory for TLS and a full outbox.
const maxDevices = 16

type boardFile struct {
	Board   flashproto.Model `json:"board"`
	Labels  []string         `json:"labels"`
	Devices []device         `json:"devices"`
	Guard   struct {
		Rules []nodeproto.Rule `json:"rules"`
	} `json:"guard"`
	WiFi config.Section `json:"wifi"`
}

// Pack makes the bundle for the board called name from its file. The bundle has no invite yet.
// It leaves out the file's wifi section, which is for whoever writes the board.
func Pack(name string, file config.Section) (flashproto.Bundle, error) {
	var b boardFile
	if err := errors.Join(nodeproto.CheckName("the board's name", name), file.Decode(&b)); err != nil {
		return flashproto.Bundle{}, err
	}
	if err := b.check(file); err != nil {
		return flashproto.Bundle{}, err
	}
	manifest := b.manifest()
	if err := manifest.Validate(); err != nil {
		return flashproto.Bundle{}, file.Wrap(err)
	}
	described, manifestErr := nodeproto.Encode(manifest)
	compiled, configErr := nodeproto.Marshal(b.compile(name))
	files := map[string]string{"tendril/manifest.json": string(described), "tendril/config.json": string(compiled)}
	sourceErr := fs.WalkDir(source, "board", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := source.ReadFile(path)
		files[strings.TrimPrefix(path, "board/")] = string(text)
		return err
	})
	return flashproto.Bundle{Version: flashproto.BundleVersion, Name: name, Model: b.Board, Files: files}, errors.Join(manifestErr, configErr, sourceErr)
}

func (b *boardFile) check(file config.Section) error {
	if err := b.Board.Check(); err != nil {
		return file.Key("board").Wrap(err)
	}
	if len(b.Devices) > maxDevices {
		return file.Key("devices").Errorf("a board takes %d devices at most", maxDevices)
	}
	var problems []error
	var ids []string
	for i, d := range b.Devices {
		ids = append(ids, d.ID)
		problems = append(problems, file.Key("devices").Index(i).Wrap(d.check(chipOf(b.Board), b.Devices[:i], b.Devices)))
	}
	commands := []string{nodeproto.SensorRead.Name, nodeproto.OutputSet.Name}
	for i, rule := range b.Guard.Rules {
		entry := file.Key("guard").Key("rules").Index(i)
		problems = append(problems, guardfile.Check(entry, rule), guardfile.MustMatch(entry, "command", rule.Command, commands),
			guardfile.MustMatch(entry, "device", rule.Device, ids), guardfile.MustMatch(entry, "kind", rule.Kind, nil))
	}
	return errors.Join(problems...)
}

func (b *boardFile) manifest() nodeproto.Manifest {
	manifest := nodeproto.Manifest{
		Software: "tendril-micropython " + version.Number, Platform: "micropython/" + string(b.Board), Labels: b.Labels, Rules: b.Guard.Rules,
	}
	read, set := nodeproto.Offer{Spec: nodeproto.SensorRead}, nodeproto.Offer{Spec: nodeproto.OutputSet}
	for _, d := range b.Devices {
		manifest.Devices = append(manifest.Devices, d.describe())
		if read.Devices = append(read.Devices, d.ID); d.Writable {
			set.Devices = append(set.Devices, d.ID)
		}
	}
	for _, offer := range []nodeproto.Offer{read, set} {
		if len(offer.Devices) > 0 {
			manifest.Commands = append(manifest.Commands, offer)
		}
	}
	return manifest
}

// compile makes the board's config.json.
func (b *boardFile) compile(name string) map[string]any {
	devices := []any{}
	for _, d := range b.Devices {
		devices = append(devices, d.compile(b.Guard.Rules, b.Devices))
	}
	chip := chipOf(b.Board)
	return map[string]any{"version": 1, "name": name, "chip": chip.name, "pins": chip.inputs, "devices": devices}
}
