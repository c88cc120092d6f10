package file_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/file"
	"tendril/sensors/sensorstest"
)

type device interface {
	sensors.Sensor
	sensors.Output
	sensors.Prober
}

// open returns a device over the file "f" in a new folder, and that file's path.
func open(t testing.TB, options string) (device, string) {
	dir := t.TempDir()
	return sensorstest.Open[device](t, file.Open, dir, "{path: f, "+options+"}"), filepath.Join(dir, "f")
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Error(err)
	}
}

func TestRead(t *testing.T) {
	for _, test := range []struct {
		options, content string
		want             any
	}{
		{"", "31\n", 31.0},
		{"", "\ufeff  -4.5 \r\n", -4.5},
		{"", "\xff\xfe3\x001\x00\r\x00\n\x00", 31.0},
		{"", "+1e3", 1000.0},
		{"", "010", 10.0},
		{"", "0x1f\n", 31.0},
		{"scale: 0.001", "21500\n", 21.5},
		{"scale: 0.1", "3", 0.3},
		{"scale: 0.001, offset: -273.15", "273150", 0.0},
		{"type: boolean", "0\n", false},
		{"type: boolean", "255\n", true},
		{"type: boolean", "Y\n", true},
		{"type: boolean", "OFF", false},
		{"type: text", "Charging\n\x00", "Charging"},
	} {
		d, path := open(t, test.options)
		write(t, path, test.content)
		if got, err := d.Read(t.Context()); err != nil || got["value"] != test.want {
			t.Errorf("{%s} reads %q as %v, %v; want %v", test.options, test.content, got, err, test.want)
		}
	}
}

func TestBadContentIsUnavailable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, path := open(t, "scale: 10")
		check := func(cause string) {
			if got, err := d.Read(t.Context()); !nodeproto.Is(err, nodeproto.CodeUnavailable) || !strings.Contains(err.Error(), cause) {
				t.Errorf("Read() = %v, %v; want unavailable for %q", got, err, cause)
			}
		}
		check(path)
		for content, cause := range map[string]string{
			"": "empty", " \n": "empty", "NaN": "not a number", "-inf": "not a number", "1,5": "not a number",
			"1 2": "not a number", "1e308": "out of range", strings.Repeat("1", 1<<17): "limit",
		} {
			write(t, path, content)
			check(cause)
		}
	})
}

func TestReadOutwaitsAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, path := open(t, "")
		write(t, path, "")
		time.AfterFunc(50*time.Millisecond, func() { write(t, path, "31\n") })
		if got, err := d.Probe(t.Context()); err != nil || !strings.HasSuffix(got, "reads 31") {
			t.Errorf("Probe() = %q, %v", got, err)
		}
	})
}

func TestSet(t *testing.T) {
	for _, test := range []struct {
		options, before string
		level           nodeproto.Level
		want            string
	}{
		{"", "", 1, "1\n"},
		{"", "255\n", 0, "0\n"},
		{"", "0", 1e6, "1000000\n"},
		{"", strings.Repeat("x", 5000), 1, "1\n"},
		{"scale: 0.1", "0", 0.3, "3\n"},
		{"scale: -1, offset: 1", "0", 1, "0\n"},
		{"type: boolean", "0", 7, "1\n"},
	} {
		d, path := open(t, test.options)
		if test.before != "" {
			write(t, path, test.before)
		}
		err := d.Set(t.Context(), test.level)
		if got, _ := os.ReadFile(path); err != nil || string(got) != test.want {
			t.Errorf("{%s} Set(%v) = %v and wrote %q; want %q", test.options, test.level, err, got, test.want)
		}
	}
}

func TestSetCreatesNothingElse(t *testing.T) {
	d, path := open(t, "")
	if err := d.Set(t.Context(), nodeproto.Level(math.NaN())); !nodeproto.Is(err, nodeproto.CodeBadArgs) {
		t.Errorf("Set(NaN) = %v", err)
	}
	if err := os.Symlink("unplugged", path); err != nil {
		t.Fatal(err)
	}
	if err := d.Set(t.Context(), 1); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("through a dangling link, Set() = %v", err)
	}
	if err := os.RemoveAll(filepath.Dir(path)); err != nil {
		t.Fatal(err)
	}
	if err := d.Set(t.Context(), 1); !nodeproto.Is(err, nodeproto.CodeUnavailable) {
		t.Errorf("without a folder, Set() = %v", err)
	}
}

func TestReaderNeverSeesAnEmptyFile(t *testing.T) {
	d, path := open(t, "")
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			if got, err := os.ReadFile(path); len(got) == 0 && !errors.Is(err, os.ErrNotExist) {
				t.Errorf("read %q, %v", got, err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for i := range 5000 {
		if err := d.Set(t.Context(), nodeproto.Level(i%2*255)); err != nil {
			t.Error(err)
		}
	}
	close(done)
	reader.Wait()
}

func TestBadOptions(t *testing.T) {
	for _, options := range []string{"{}", "{path: f, scale: 0}", "{path: f, type: int}", "{path: f, type: text, scale: 2}", "{path: f, scael: 2}"} {
		if _, err := file.Open(sensorstest.Config(t, t.TempDir(), options)); err == nil {
			t.Errorf("%s was accepted", options)
		}
	}
}

func BenchmarkSet(b *testing.B) {
	d, path := open(b, "")
	write(b, path, "0\n")
	for b.Loop() {
		if err := d.Set(b.Context(), 1); err != nil {
			b.Fatal(err)
		}
	}
}
