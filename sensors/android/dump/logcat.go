package dump

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"tendril/internal/lazy"
)

var (
	logLine   = lazy.Regexp(`^\s*(\d+\.\d{6}) (\s*\d+\s+\d+ [A-Z] (.*?)\s*: (.*))`)
	crashData = lazy.Regexp(`^\[-?\d+,-?\d+,([^,]*),-?\d+,(.*?)\]?$`)
)

// Stamp is a time on the phone's clock, in microseconds since 1970.
type Stamp int64

// ParseStamp is the inverse of [Stamp.String].
func ParseStamp(text string) (Stamp, bool) {
	micros, err := strconv.ParseUint(strings.Replace(text, ".", "", 1), 10, 63)
	return Stamp(micros), err == nil && Stamp(micros).String() == text
}

// String is the form that `logcat -T` takes.
func (s Stamp) String() string { return fmt.Sprintf("%d.%06d", s/1e6, s%1e6) }

// Entry is one line of the log.
type Entry struct {
	At Stamp
	// Text is the line for people, with its time in UTC.
	Text string
	// Trouble is "crash" or "anr" if the line is the system's record that App has
	// crashed or stopped responding.
	Trouble, App, Reason string
}

// ParseEntry reads a line of `logcat -v threadtime -v epoch -v usec`.
func ParseEntry(line string) (e Entry, ok bool) {
	match := logLine().FindStringSubmatch(line)
	if match == nil {
		return e, false
	}
	e.At, ok = ParseStamp(match[1])
	e.Text = fmt.Sprintf("%s %.1000s", time.UnixMicro(int64(e.At)).UTC().Format("01-02 15:04:05.000"), match[2])
	if tag := match[3]; tag == "am_crash" || tag == "am_anr" {
		if data := crashData().FindStringSubmatch(match[4]); data != nil {
			e.Trouble, e.App, e.Reason = tag[len("am_"):], fmt.Sprintf("%.200s", data[1]), fmt.Sprintf("%.300s", data[2])
		}
	}
	return e, ok
}
