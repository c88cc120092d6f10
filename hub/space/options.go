// Package space keeps the hub's home within its limits, says what takes the
// room, and keeps what a person has pinned. docs/disk.md describes it.
package space

import (
	"errors"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tendril/hub/history"
	"tendril/internal/blob"
	"tendril/internal/config"
)

// leastSize catches a size that has lost its unit.
const leastSize = 64 << 10

// Options are the config's disk section.
type Options struct {
	Media   Limit `json:"media"`
	Sent    Limit `json:"sent"`
	Reports Limit `json:"reports"`
	Jobs    Limit `json:"jobs"`
	Logs    Limit `json:"logs"`
	Traces  Limit `json:"traces"`
	Audit   Limit `json:"audit"`
	// The ages of the history are in its own section.
	History struct {
		MaxSize Size `json:"maxSize"`
	} `json:"history"`
	// Requests are the transcripts of API requests that named no session.
	Requests Age `json:"requests"`
	// Transcripts is for the turns that no model would be shown again.
	Transcripts Age `json:"transcripts"`
}

// Age bounds one kind of thing by that alone. A zero is no bound.
type Age struct {
	MaxAge history.Life `json:"maxAge"`
}

// Round is how often the limits are to be applied.
func (o Options) Round() time.Duration {
	return history.Round(o.Media.MaxAge, o.Sent.MaxAge, o.Reports.MaxAge, o.Jobs.MaxAge, o.Traces.MaxAge, o.Audit.MaxAge, o.Requests.MaxAge, o.Transcripts.MaxAge)
}

// Limit bounds one kind of thing. A zero is no bound.
type Limit struct {
	MaxAge  history.Life `json:"maxAge"`
	MaxSize Size         `json:"maxSize"`
}

// transit is the limit on files that only pass through the hub.
var transit = Limit{MaxAge: history.Life(time.Hour)}

// Size is a [config.Size], or "unlimited", which is zero.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	var size config.Size
	if !strings.EqualFold(string(text), "unlimited") {
		if err := size.UnmarshalText(text); err != nil {
			return err
		} else if size < leastSize {
			return errors.New(`the least is 64KiB; for no limit, write "unlimited"`)
		}
	}
	*s = Size(size)
	return nil
}

// ReadOptions decodes the section. logs and traces are the limits that hold where it is silent.
func ReadOptions(section config.Section, logs, traces Limit) (Options, error) {
	opts := Options{
		Media: Limit{MaxSize: 4 << 30}, Reports: Limit{MaxSize: 4 << 30}, Jobs: Limit{MaxAge: history.Life(7 * 24 * time.Hour)},
		Logs: logs, Traces: traces,
	}
	if err := section.Decode(&opts); err != nil {
		return opts, err
	}
	// These are read whole to answer a question.
	const most = 1 << 30
	for key, size := range map[string]Size{"logs": opts.Logs.MaxSize, "traces": opts.Traces.MaxSize} {
		if place := section.Key(key).Key("maxSize"); place.IsSet() && (size == 0 || size > most) {
			return opts, place.Errorf("the most is 1GiB")
		}
	}
	return opts, nil
}

// Bound is the limit as the stores take it.
func (l Limit) Bound() blob.Limit {
	return blob.Limit{MaxAge: time.Duration(l.MaxAge), MaxSize: int64(l.MaxSize)}
}

func (l Limit) String() string {
	var bounds []string
	if l.MaxAge.Ends() {
		bounds = append(bounds, history.FormatPeriod(time.Duration(l.MaxAge)))
	}
	if l.MaxSize != 0 {
		bounds = append(bounds, humanize.IBytes(uint64(l.MaxSize)))
	}
	return strings.Join(bounds, ", ")
}
