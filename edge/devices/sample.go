package devices

import (
	"context"
	"sync"
	"time"

	"tendril/edge/fence"
	"tendril/nodeproto"
	"tendril/sensors"
)

const (
	readWithin = 10 * time.Second
	// rewatchAfter is the pause before a watcher that failed is started again.
	rewatchAfter = 2 * time.Second
)

// Listener hears from every device, each on a goroutine of its own.
type Listener interface {
	// Sample gives all of a device's values. A field without one is unavailable.
	Sample(device *Device, values sensors.Values)
	// Event is as in [sensors.Sink], with the name already prefixed.
	Event(name, id string, data map[string]any)
}

// Read returns the device's present values.
func (d *Device) Read(ctx context.Context) (values sensors.Values, err error) {
	if sensor, polled := d.Hardware.(sensors.Sensor); polled {
		values, err = fence.Do(ctx, d.reads, sensor.Read)
	} else if latest := d.latest.Load(); latest != nil && (d.StaleAfter == 0 || time.Since(latest.at) < time.Duration(d.StaleAfter)) {
		values = latest.values
	}
	if err == nil && len(values) == 0 {
		err = nodeproto.Fail(nodeproto.CodeUnavailable, "%s has no reading at present", d.ID)
	}
	return values, err
}

// Sample polls the sensors and runs the watchers until ctx ends. One device's
// failure or slowness never holds up another.
func (s *Set) Sample(ctx context.Context, listener Listener) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, d := range s.All {
		if _, polled := d.Hardware.(sensors.Sensor); polled {
			wg.Go(func() { (&feed{set: s, device: d, listener: listener}).poll(ctx) })
		}
		if adopter, ok := d.Hardware.(sensors.Adopter); ok {
			wg.Go(func() {
				_ = fence.Catch(s.log, func() error { // it logs a panic
					adopter.Adopt(ctx, family{set: s, adopter: d, listener: listener})
					return nil
				})
			})
		}
		if watcher, ok := d.Hardware.(sensors.Watcher); ok {
			wg.Go(func() { (&feed{set: s, device: d, listener: listener}).watch(ctx, watcher) })
		}
	}
}

// feed carries one device's news to the listener.
type feed struct {
	set      *Set
	device   *Device
	listener Listener
	failure  string // the last one logged
}

func (f *feed) poll(ctx context.Context) {
	ticker := time.NewTicker(f.device.every)
	defer ticker.Stop()
	for {
		values, err := f.device.Read(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			f.fail(err)
		} else {
			f.failure = ""
			f.listener.Sample(f.device, values)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) watch(ctx context.Context, watcher sensors.Watcher) {
	for {
		err := fence.Catch(f.set.log, func() error { return watcher.Watch(ctx, f) })
		if err == nil || ctx.Err() != nil {
			return
		}
		f.fail(err)
		select {
		case <-time.After(rewatchAfter):
		case <-ctx.Done():
			return
		}
	}
}

func (f *feed) fail(err error) {
	f.Report(nil)
	if err.Error() != f.failure {
		f.failure = err.Error()
		f.set.log.Warn("device unavailable", "device", f.device.ID, "error", err)
	}
}

// Report implements [sensors.Sink].
func (f *feed) Report(values sensors.Values) {
	f.device.latest.Store(&report{values, time.Now()})
	f.listener.Sample(f.device, values)
}

// Event implements [sensors.Sink].
func (f *feed) Event(name, id string, data map[string]any) {
	f.listener.Event(f.device.ID+"."+name, id, data)
}
