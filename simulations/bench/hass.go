package bench

import (
	"fmt"
	"time"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/history"
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/machine"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const (
	houseEntities = 2000
	houseRate     = 5000 // messages a second
	houseRounds   = 25   // messages for each entity

	meterConfig = `{"name":"Meter %d","uniq_id":"m%[1]d","stat_t":"house/%[1]d","avty_t":"house/status","unit_of_meas":"W",` +
		`"val_tpl":"{{ value_json.power | float | round(1) }}"}`
	meterState = `{"battery":100,"linkquality":192,"power":%d.04,"voltage":230}`
)

// adoptedEntities has an edge read every message through a template, and upload it.
func adoptedEntities(l *lab) []report.Row {
	hub, broker := l.hub().Rig, contender.StartMosquitto(l)
	house := broker.Connect("house", func([]byte) {})
	options := house.OptionsReader()
	edge := rig.NewEdge(l, "house", l.TempDir(), fmt.Sprintf(`devices: [{id: home, driver: hass, broker: "%s"}]`, options.Servers()[0]))
	edge.Join(hub)
	edge.Spawn()
	for i := range houseEntities {
		house.Publish(fmt.Sprintf("homeassistant/sensor/m%d/config", i), 0, true, fmt.Sprintf(meterConfig, i))
		broker.Await(house.Publish(fmt.Sprint("house/", i), 1, true, fmt.Sprintf(meterState, 0)))
	}
	awaitRound := func(round float64) {
		if !contender.Poll(l, contender.Patience, func() bool {
			arrived := 0
			for _, reading := range rig.Do(hub, api.GetReadings, api.Named{Node: edge.Name}) {
				if reading.Value == round {
					arrived++
				}
			}
			return arrived == houseEntities
		}) {
			l.Fatalf("not every entity came to read %v", round)
		}
	}
	awaitRound(0)
	l.settle()

	process := machine.TreeOf(edge.PID())
	before, began := process.CPU(), time.Now()
	for n := range houseEntities * houseRounds {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / houseRate)))
		house.Publish(fmt.Sprint("house/", n%houseEntities), 0, false, fmt.Sprintf(meterState, 1+n/houseEntities))
	}
	awaitRound(houseRounds)
	perSecond := (process.CPU() - before).Seconds() / (houseEntities * houseRounds / houseRate)
	checkEveryRound(l, hub, edge.Name)
	return []report.Row{{
		What: "Edge CPU time for each second of 5,000 messages to 2,000 adopted entities", Unit: report.Seconds, Target: atMost(1),
		Figures: []report.Figure{{Who: contender.Tendril, Value: perSecond}},
	}}
}

// checkEveryRound fails unless the hub's history has each entity's values, in order.
func checkEveryRound(l *lab, hub *rig.Hub, node string) {
	next := map[string]float64{}
	rig.Check(l, client.Follow(l.Context(), hub.Client, api.GetHistory, api.HistoryQuery{Node: node}, func(p history.Point) error {
		if p.Value != next[p.Name] {
			return fmt.Errorf("%s read %v where %v was due", p.Name, p.Value, next[p.Name])
		}
		next[p.Name]++
		return nil
	}))
	if len(next) != houseEntities {
		l.Fatalf("the history has %d readings, not %d", len(next), houseEntities)
	}
}
