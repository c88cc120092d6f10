// Package fields serves the drivers whose fields are named in the config.
package fields

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	// Max is the most fields that one device has.
	Max = 256
	// forgetAfter is how long a fault must stay away before it is news again.
	forgetAfter = 10 * time.Minute
)

// Check refuses too many fields, and names that are bad or repeated.
func Check(list []nodeproto.Field) error {
	if len(list) > Max {
		return fmt.Errorf("a device has %d fields at most", Max)
	}
	seen := map[string]bool{}
	for _, field := range list {
		if err := nodeproto.CheckName("the field name", field.Name); err != nil {
			return err
		} else if seen[field.Name] {
			return fmt.Errorf("two fields have the name %q", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

// Describe shows values to a person, as in "temp 21.5°C, door true".
func Describe(list []nodeproto.Field, values sensors.Values) string {
	var parts []string
	for _, field := range list {
		if value, ok := values[field.Name]; ok {
			parts = append(parts, fmt.Sprintf("%s %v%s", field.Name, value, field.Unit))
		} else {
			parts = append(parts, field.Name+" unavailable")
		}
	}
	return strings.Join(parts, ", ")
}

// Faults logs trouble once, even if it comes and goes with every other reading.
type Faults struct {
	log  *slog.Logger
	mu   sync.Mutex
	last map[string]time.Time
}

// NewFaults returns a Faults that has seen none.
func NewFaults(log *slog.Logger) *Faults { return &Faults{log: log, last: map[string]time.Time{}} }

// Report logs err unless there was trouble with the same subject lately.
func (f *Faults) Report(subject string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last, known := f.last[subject]; !known || time.Since(last) > forgetAfter {
		f.log.Warn("no reading", "error", err)
	}
	f.last[subject] = time.Now()
}
