package edge

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"tendril/edge/devices"
	"tendril/edge/link"
	"tendril/sensors"
)

// Report is what [Check] found.
type Report struct {
	// Name and Hub are empty if the node has not joined.
	Name     string    `json:"name"`
	Hub      []string  `json:"hub"`
	Halted   bool      `json:"halted"`
	Devices  []Finding `json:"devices"`
	Commands []string  `json:"commands"`
	Reflexes []string  `json:"reflexes"`
	// Suggestions are entries for hardware that is attached and not in the config.
	Suggestions []string `json:"suggestions"`
}

// Finding is the state of one configured device.
type Finding struct {
	ID        string `json:"id"`
	Driver    string `json:"driver"`
	Available bool   `json:"available"`
	Detail    string `json:"detail"`
}

// Check validates the config and looks at the hardware. It sets no output, and
// is safe while the node runs. Hardware that is missing is a finding, not an error.
func Check(ctx context.Context, opts Options) (Report, error) {
	n, err := newHost(opts).build()
	if err != nil {
		return Report{}, err
	}
	defer n.devices.Close()
	id, _ := link.Load(opts.Home)
	report := Report{
		Name: id.Name, Hub: id.Addresses, Halted: n.halt.State().Halted,
		Devices: make([]Finding, len(n.devices.All)), Commands: n.manifest.CommandNames(), Reflexes: []string{}, Suggestions: Unlisted(Discover(), n.settings.Devices),
	}
	for _, x := range n.own {
		report.Reflexes = append(report.Reflexes, x.ID())
		if _, err := n.reflexes.Bind(x); err != nil {
			n.Log.Warn("a reflex would not run at present", "reflex", x.ID(), "error", err)
		}
	}
	var probes sync.WaitGroup
	for i, d := range n.devices.All {
		probes.Go(func() {
			detail, err := probe(ctx, d)
			if err != nil {
				detail = err.Error()
			}
			report.Devices[i] = Finding{ID: d.ID, Driver: d.Driver, Available: err == nil, Detail: detail}
		})
	}
	probes.Wait()
	return report, nil
}

func probe(ctx context.Context, d *devices.Device) (string, error) {
	if prober, ok := d.Hardware.(sensors.Prober); ok {
		return prober.Probe(ctx)
	} else if _, polled := d.Hardware.(sensors.Sensor); !polled {
		return "configured", nil
	}
	values, err := d.Read(ctx)
	var parts []string
	for _, field := range d.Fields {
		if value, ok := values[field.Name]; ok {
			parts = append(parts, fmt.Sprintf("%s %v%s", field.Name, value, field.Unit))
		}
	}
	return strings.Join(parts, ", "), err
}
