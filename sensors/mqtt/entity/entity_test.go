package entity_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors/mqtt/entity"
	"tendril/sensors/sensorstest"
)

// start returns a way to send a payload to each of a switch's topics, and to check its next report.
func start(t *testing.T, spec entity.Spec, availability ...string) (send func(topic, payload string), expect func(any)) {
	read := entity.Reader("", entity.Words(map[string]any{"yes": true, "no": false}))
	spec.Type, spec.State = nodeproto.Boolean, entity.Source{Topic: "state", Read: read}
	for _, topic := range availability {
		spec.Availability.Sources = append(spec.Availability.Sources, entity.Source{Topic: topic, Read: read})
	}
	sink := sensorstest.NewSink(t)
	listeners := entity.New(spec, nil, slog.New(slog.DiscardHandler)).Start(sink, nil)
	send = func(topic, payload string) {
		for _, l := range listeners {
			if l.Filter == topic {
				l.Hear(&mqttlink.Message{Topic: topic, Payload: []byte(payload)})
			}
		}
	}
	return send, func(want any) {
		t.Helper()
		if got := sink.NextReport()["value"]; got != want {
			t.Errorf("reported %v, want %v", got, want)
		}
	}
}

func TestAvailabilityModes(t *testing.T) {
	for mode, want := range map[string][]any{"all": {nil, nil}, "any": {true, true}, "latest": {nil, true}} {
		for i, order := range [][2][2]string{{{"a", "yes"}, {"b", "no"}}, {{"b", "no"}, {"a", "yes"}}} {
			send, expect := start(t, entity.Spec{Availability: entity.Availability{Mode: mode}}, "a", "b")
			send(order[0][0], order[0][1])
			send(order[1][0], order[1][1])
			send("state", "yes")
			if i == 1 && want[i] == true { // it went and came back before it had a value
				expect(nil)
				expect(nil)
			} else if want[i] == nil {
				expect(nil)
			}
			expect(want[i])
		}
	}
}

func TestValueTurnsOffAndThenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, expect := start(t, entity.Spec{OffDelay: 2 * time.Second, Expire: 5 * time.Second})
		send("state", "yes")
		time.Sleep(time.Second)
		send("state", "yes")
		send("state", "garbage")
		began := time.Now()
		expect(true)
		expect(true)
		expect(false)
		turnedOff := time.Since(began)
		expect(nil)
		if turnedOff != 2*time.Second || time.Since(began) != 5*time.Second {
			t.Errorf("it turned off after %v and expired after %v", turnedOff, time.Since(began))
		}
	})
}

func TestMessageThatSaysAwayGivesNoValue(t *testing.T) {
	sink := sensorstest.NewSink(t)
	listeners := entity.New(entity.Spec{
		Type:  nodeproto.Number,
		State: entity.Source{Topic: "data", Read: entity.Reader("{{ value_json.t | default(0) }}", entity.Number)},
		Availability: entity.Availability{Sources: []entity.Source{
			{Topic: "data", Read: entity.Reader("{{ 't' in value_json }}", entity.Words(map[string]any{"True": true, "False": false}))},
		}},
	}, nil, slog.New(slog.DiscardHandler)).Start(sink, nil)
	for _, step := range [][2]any{{`{"t":5}`, 5.0}, {`{}`, nil}, {`{"t":6}`, 6.0}} {
		for _, l := range listeners {
			l.Hear(&mqttlink.Message{Topic: "data", Payload: []byte(step[0].(string))})
		}
		if got := sink.NextReport()["value"]; got != step[1] {
			t.Errorf("%s gave %v, want %v", step[0], got, step[1])
		}
	}
}
