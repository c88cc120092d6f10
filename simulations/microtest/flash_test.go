//go:build real && linux

package microtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tendril/sensors/tty/ttytest"
	"tendril/simulations/rig"
)

// plug starts the node bench, with the board's REPL on one of its ports.
func (b *board) plug(options string) *rig.Edge {
	peer(b.t, "mpremote")
	port := filepath.Join(b.world, "port")
	wire := ttytest.Plug(b.t, port)
	rig.Check(b.t, os.Mkdir(b.flash, 0o700))
	repl := exec.Command(peer(b.t, "micropython"), testdata(b.t, "repl.py"), b.flash)
	// The wrappers make pipes, which block where the terminal would not.
	repl.Env, repl.Stdin, repl.Stdout = b.Env, struct{ io.Reader }{wire}, struct{ io.Writer }{wire}
	rig.Check(b.t, repl.Start())
	b.t.Cleanup(func() {
		wire.Unplug()
		_ = repl.Process.Kill()
		_ = repl.Wait()
	})
	return b.hub.StartEdge("bench", fmt.Sprintf("devices:\n  - {id: usb, driver: flash, port: %s, %s, %s}", port, options, strings.TrimSpace(wifi)))
}

func TestRealMpremoteMakesABoardANodeAndLeaksNoSecret(t *testing.T) {
	t.Parallel()
	b, drive := newBoard(t), t.TempDir()
	bench := b.plug("board: pico-w, drive: " + drive)
	rig.Write(t, filepath.Join(drive, "INFO_UF2.TXT"), "")
	image := append([]byte("UF2\n"), make([]byte, 508)...)
	binary.LittleEndian.PutUint64(image[24:], 0xE48BFF56<<32|1)
	b.set("image.uf2", string(image))
	b.set("cut.uf2", string(image[:300]))
	flags := []string{"--via", "bench", "--address", b.hub.Nodes}

	b.write(devices, flags...).Exits(1, "high")
	flags = append(flags, "--yes")
	b.write(devices+wifi, flags...).Exits(1, "does not pass through the hub")
	b.write("board: esp32", flags...).Exits(1, "has board: pico-w")
	b.write(devices, append(flags, "--image", filepath.Join(b.world, "cut.uf2"))...).Exits(1, "not a whole .uf2")
	b.write(devices, append(flags, "--image", filepath.Join(b.world, "image.uf2"))...).OK()
	if written, _ := os.ReadFile(filepath.Join(drive, "image.uf2")); !bytes.Equal(written, image) {
		t.Error("the image is not on the drive")
	}

	key, err := os.ReadFile(filepath.Join(b.flash, "tendril/key.der"))
	rig.Check(t, err)
	b.write(strings.Replace(devices, "id: door", "id: gate", 1), "--via", "bench", "--yes").OK()
	b.Spawn()
	b.awaitReading("gate.value", false)
	b.Kill()
	b.hub.CLI("nodes", "rename", "shed", "hut").OK()
	b.hub.CLI("firmware", "flash", "hut", filepath.Join(b.world, "shed.yaml"), "--via", "bench", "--yes").OK()
	b.Spawn()
	b.hub.AwaitOnline("hut", true)
	b.Kill()
	b.hub.CLI("nodes", "rename", "hut", "shed").OK()
	b.edit("identity.json", "shed", "barn")
	b.write(devices, "--via", "bench", "--yes").Exits(1, "is not it", "--replace")
	b.write(devices, append(flags, "--replace")...).OK()
	b.hub.AwaitOnline("shed", false)
	b.Spawn()
	b.hub.AwaitOnline("shed", true)

	b.hub.Stop()
	kept := b.hub.Log() + bench.Log()
	rig.Check(t, filepath.WalkDir(b.hub.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept += rig.Read(path)
		}
		return err
	}))
	if !strings.Contains(kept, "firmware.flash") || strings.Contains(kept, "correct horse") || strings.Contains(kept, string(key[7:39])) {
		t.Error("the logs and the hub's files should hold the call, and neither the password nor the key")
	}
}

func TestRealEsptoolTakesItsArgumentsAndFindsNoChip(t *testing.T) {
	t.Parallel()
	peer(t, "esptool")
	b := newBoard(t)
	b.plug("board: esp32")
	image := make([]byte, 0x8000)
	b.set("blank.bin", string(image))
	image[0], image[0x7000], image[0x7001] = 0xE9, 0xAA, 0x50
	b.set("image.bin", string(image))
	b.write("board: esp32", "--via", "bench", "--yes", "--image", filepath.Join(b.world, "blank.bin")).Exits(1, "not MicroPython's .bin")
	b.write("board: esp32", "--via", "bench", "--yes", "--image", filepath.Join(b.world, "image.bin")).Exits(1, "esptool failed", "No serial data received")
	b.hub.CLI("nodes", "describe", "shed").Exits(1)
}
