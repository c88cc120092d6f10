package soak

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"tendril/simulations/bench/machine"
	"tendril/simulations/rig"
	"tendril/simulations/soak/verdict"
)

const (
	// settling is the least that a process is watched for before its growth is judged.
	settling = 8 * time.Minute
	// longEnough leaves that much after the last kill of the hub, even on a slow machine.
	longEnough = 20 * time.Minute
)

// ofHub begins the names of the gauges that a kill of the hub starts afresh.
const ofHub = "the hub's "

// measure samples the hub, the host that is never killed, and the probes' disks.
func (s *site) measure(ctx context.Context) {
	steady, homes := s.hosts[0], []string{}
	for _, p := range s.probes {
		homes = append(homes, p.home)
	}
	var hub map[string]float64
	// Each gives 0 or less if it cannot be read just now.
	meters := []struct {
		name  string
		slack float64
		read  func() float64
	}{
		{ofHub + "memory, MiB", 16, func() float64 { return hub["process_resident_memory_anon_bytes"] / (1 << 20) }},
		{ofHub + "goroutines", 50, func() float64 { return hub["go_goroutines"] }},
		{ofHub + "open files", 30, func() float64 { return hub["process_open_fds"] }},
		{ofHub + "disk, MiB", 12, func() float64 { return diskUse(s.hub.Home) }},
		// The store swings by more than the rest could leak.
		{ofHub + "disk without its store, MiB", 1, func() float64 { return diskUse("--exclude=store", s.hub.Home) }},
		{"a host's memory, MiB", 24, func() float64 { return machine.Tree{steady.PID()}.RSS().Anonymous / (1 << 20) }},
		{"a host's goroutines", 50, func() float64 { goroutines, _, _ := steady.state(); return float64(goroutines) }},
		{"the probes' disks, MiB", 3 * probeCount, func() float64 { return diskUse(homes...) }},
	}
	gauges := make([]*verdict.Gauge, len(meters))
	for i, m := range meters {
		gauges[i] = &verdict.Gauge{Name: m.name, Slack: m.slack, Needs: settling}
	}
	s.note(func(r *verdict.Record) { r.Gauges = gauges })
	for sleep(ctx, min(max(s.Duration/60, time.Second), 10*time.Second)) {
		hub = s.scrape(ctx)
		for i, m := range meters {
			if value := m.read(); value > 0 {
				s.note(func(*verdict.Record) {
					gauges[i].Samples = append(gauges[i].Samples, verdict.Sample{At: s.age(), Value: value})
				})
			}
		}
	}
}

func (s *site) forgetHubGauges() {
	s.note(func(r *verdict.Record) {
		for _, g := range r.Gauges {
			if strings.HasPrefix(g.Name, ofHub) {
				g.From = len(g.Samples)
			}
		}
	})
}

// scrape returns the hub's metrics, or none while it is away.
func (s *site) scrape(ctx context.Context) map[string]float64 {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.hub.URL+"/metrics", nil)
	rig.Check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.hub.Token())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		var name string
		var value float64
		if _, err := fmt.Sscan(line, &name, &value); err == nil {
			metrics[name] = value
		}
	}
	return metrics
}

// diskUse is in MiB. It counts blocks, since a store's files are sparse.
func diskUse(args ...string) (total float64) {
	listing, _ := exec.Command("du", append([]string{"-sk"}, args...)...).Output() // files come and go under it
	for line := range strings.Lines(string(listing)) {
		var kibibytes float64
		_, _ = fmt.Sscan(line, &kibibytes)
		total += kibibytes / 1024
	}
	return total
}

func diskByPart(home string) string {
	var parts []string
	entries, _ := os.ReadDir(home) // it is only for the log
	for _, entry := range entries {
		if entry.IsDir() {
			parts = append(parts, fmt.Sprintf("%s %.1f", entry.Name(), diskUse(filepath.Join(home, entry.Name()))))
		}
	}
	return strings.Join(parts, ", ")
}
