// Package boardtest stands in for sysfs in the tests of drivers.
package boardtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"tendril/sensors"
	"tendril/sensors/board"
	"tendril/sensors/sensorstest"
)

// Files maps paths to contents. Content that starts with "->" makes a link.
type Files map[string]string

// Root returns a new folder that holds files.
func Root(t testing.TB, files Files) board.Dir {
	t.Helper()
	root := board.Dir(t.TempDir())
	Plug(t, root, files)
	return root
}

// Plug adds files below dir, in place of any that are there.
func Plug(t testing.TB, dir board.Dir, files Files) {
	t.Helper()
	tree := fstest.MapFS{}
	for path, content := range files {
		Unplug(t, dir.In(path))
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			tree[path] = &fstest.MapFile{Data: []byte(filepath.FromSlash(target)), Mode: fs.ModeSymlink}
		} else {
			tree[path] = &fstest.MapFile{Data: []byte(content + "\n")}
		}
	}
	if err := os.CopyFS(string(dir), tree); err != nil {
		t.Fatal(err)
	}
}

// Unplug removes dir.
func Unplug(t testing.TB, dir board.Dir) {
	t.Helper()
	if err := os.RemoveAll(string(dir)); err != nil {
		t.Fatal(err)
	}
}

// Reads fails t unless sensor reads exactly want.
func Reads(t testing.TB, sensor sensors.Sensor, want sensors.Values) {
	t.Helper()
	if got, err := sensor.Read(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Read() = %v, %v; want %v", got, err, want)
	}
}

// Fails fails t unless reading sensor is an error that holds words.
func Fails(t testing.TB, sensor sensors.Sensor, words string) {
	t.Helper()
	_, err := sensor.Read(t.Context())
	Says(t, err, words)
}

// Refuses fails t unless each of the options is an error that holds its words.
func Refuses(t *testing.T, open sensors.Opener, wordsByOptions map[string]string) {
	t.Helper()
	for options, words := range wordsByOptions {
		_, err := open(sensorstest.Config(t, t.TempDir(), options))
		Says(t, err, words)
	}
}

// Says fails t unless err holds words.
func Says(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v; want one with %q", err, words)
	}
}
