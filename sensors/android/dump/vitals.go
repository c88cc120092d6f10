package dump

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"tendril/internal/lazy"
)

var (
	propertyLine = lazy.Regexp(`(?m)^\[(.*?)\]: \[(.*)\]\r?$`)
	batteryLine  = lazy.Regexp(`(?m)^  (level|scale|temperature|present): (-?\w+)\r?$`)
	keyguard     = lazy.Regexp(`KeyguardServiceDelegate\s+showing=true`)
	wrappedLayer = lazy.Regexp(`^RequestedLayerState\{(.*?#\d+)`)
	devtools     = lazy.Regexp(`(?m)@(webview_devtools_remote_(\d+))\r?$`)
)

func pairs(matches [][]string) map[string]string {
	values := map[string]string{}
	for _, match := range slices.Backward(matches) { // the first of a name counts
		values[match[1]] = match[2]
	}
	return values
}

// Properties reads `getprop`.
func Properties(text string) map[string]string {
	return pairs(propertyLine().FindAllStringSubmatch(text, -1))
}

// Battery is the state of a battery. A television has none.
type Battery struct {
	Present          bool
	Percent, Celsius float64
}

// ParseBattery reads `dumpsys battery`.
func ParseBattery(text string) (Battery, error) {
	values := pairs(batteryLine().FindAllStringSubmatch(text, -1))
	if values["level"] == "" || number(values["scale"]) <= 0 {
		return Battery{}, errors.New("the system's battery service does not answer")
	}
	return Battery{
		Present: values["present"] != "false",
		Percent: float64(100 * number(values["level"]) / number(values["scale"])), Celsius: float64(number(values["temperature"])) / 10,
	}, nil
}

// Locked reads `dumpsys window policy`, and reports whether the lock screen is up.
func Locked(text string) bool { return keyguard().MatchString(text) }

// WebViews reads /proc/net/unix, and returns the debugging sockets by process id.
func WebViews(text string) map[string]string {
	sockets := map[string]string{}
	for _, match := range devtools().FindAllStringSubmatch(text, -1) {
		sockets[match[2]] = match[1]
	}
	return sockets
}

// Layers reads `dumpsys SurfaceFlinger --list`, and returns the layers on which app
// may draw, the likeliest first: a game draws on a SurfaceView, not on its window.
func Layers(text, app string) (layers []string) {
	for line := range strings.Lines(text) {
		name := strings.TrimSpace(line)
		if inner := wrappedLayer().FindStringSubmatch(name); inner != nil {
			name = inner[1]
		}
		own := slices.ContainsFunc([]string{" ", "["}, func(before string) bool { return strings.Contains(" "+name, before+app+"/") })
		if own && !strings.Contains(name, " for ") && !strings.Contains(name, "ActivityRecord") {
			layers = append(layers, name)
		}
	}
	rank := func(name string) int { return strings.Count(name, "SurfaceView") + strings.Count(name, "(BLAST)") }
	slices.SortStableFunc(layers, func(a, b string) int { return cmp.Compare(rank(b), rank(a)) })
	return layers
}

// Frames sums up the frames that a layer has shown.
type Frames struct {
	PerSecond, MedianMs, SlowMs float64
	// Last is when the latest was shown, in nanoseconds since the boot.
	Last int64
}

// ParseFrames reads `dumpsys SurfaceFlinger --latency LAYER`, whose second column is
// when each of the latest frames was shown. It needs two of them that came after after.
func ParseFrames(text string, after int64) (f Frames, ok bool) {
	var gaps []float64
	var total float64
	for line := range strings.Lines(text) {
		columns := strings.Fields(line)
		if len(columns) != 3 {
			continue
		}
		shown, err := strconv.ParseInt(columns[1], 10, 64)
		if err != nil || shown <= max(after, f.Last) || shown == math.MaxInt64 { // that one is still on its way
			continue
		}
		if f.Last != 0 {
			gap := float64(shown-f.Last) / 1e6
			gaps, total = append(gaps, gap), total+gap
		}
		f.Last = shown
	}
	if len(gaps) == 0 {
		return f, false
	}
	slices.Sort(gaps)
	tenths := func(v float64) float64 { return math.Round(10*v) / 10 }
	f.PerSecond, f.MedianMs, f.SlowMs = tenths(1000*float64(len(gaps))/total), tenths(gaps[len(gaps)/2]), tenths(gaps[len(gaps)*95/100])
	return f, true
}
