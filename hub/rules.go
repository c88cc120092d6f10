package hub

import (
	"errors"
	"time"

	"tendril/hub/alerts"
	"tendril/hub/api"
	"tendril/hub/rules"
	"tendril/hub/rules/live"
)

func (h *hub) buildRules() error {
	world := live.World{Fleet: h.Fleet, History: h.history, Call: h.Calls.Run, Store: h.db, Log: h.log}
	if err := h.locate(&world); err != nil {
		return err
	}
	runner, rulesErr := rules.Open(world, h.settings.Rules)
	service, alertsErr := alerts.Open(world, h.Outgoing, h.settings.Alerts)
	if err := errors.Join(rulesErr, alertsErr); err != nil {
		return err
	}
	// Alerts start first and stop last, so that they hear all that the rules say.
	if len(h.settings.Alerts) > 0 {
		h.Fleet.Watch(service.NodeChanged)
		h.history.OnSamples(service.Samples)
		h.background(service.Run)
	}
	listRules := func() []live.Status { return nil }
	if runner != nil {
		h.Fleet.Watch(runner.NodeChanged)
		h.history.OnSamples(runner.Samples)
		h.background(runner.Run)
		listRules = runner.List
	}
	h.endpoints = append(h.endpoints, func(s *api.Server) { s.ServeAlerts(service, listRules) })
	return nil
}

// locate reads where the hub is, for conditions on the time of day and the sun.
func (h *hub) locate(world *live.World) (err error) {
	zone := time.Local.String()
	if err := errors.Join(h.settings.Timezone.Decode(&zone), h.settings.Position.Decode(&world.Position)); err != nil {
		return err
	}
	if world.Zone = time.Local; zone != time.Local.String() {
		if world.Zone, err = time.LoadLocation(zone); err != nil {
			return h.settings.Timezone.Errorf("unknown time zone %q; use a name such as Europe/Oslo", zone)
		}
	}
	if world.Position != nil && !world.Position.Valid() {
		return h.settings.Position.Errorf("latitude is from -90 to 90, and longitude from -180 to 180")
	}
	return nil
}
