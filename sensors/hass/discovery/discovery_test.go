package discovery_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"tendril/internal/mqttlink"
	"tendril/nodeproto"
	"tendril/sensors/hass/discovery"
	"tendril/sensors/mqtt/entity"
)

const (
	basicLight = `light {"~":"l","cmd_t":"~/set","stat_t":"~","stat_val_tpl":"{{value_json.s}}","bri_cmd_t":"~/b","bri_stat_t":"~","bri_val_tpl":"{{value_json.b}}","bri_scl":200}`
	jsonLight  = `light {"schema":"json","cmd_t":"l","stat_t":"s","sup_clrm":["color_temp"],"bri_scl":254,"effect":true,"fx_list":["blink"]}`
	tplLight   = `light {"schema":"template","cmd_t":"l","stat_t":"s","cmd_on_tpl":"on{% if brightness is defined %},{{brightness}}{% endif %}","cmd_off_tpl":"off","bri_tpl":"{{value}}"}`
	blind      = `cover {"cmd_t":"c","pl_stop":null,"pos_t":"p","pos_open":0,"pos_clsd":200,"set_pos_t":"c/p","tilt_cmd_t":"c/t","tilt_cmd_tpl":"t={{tilt_position}}"}`
	fan        = `fan {"cmd_t":"f","pct_cmd_t":"f/p","pct_stat_t":"p","spd_rng_max":3,"pr_modes":["eco"],"pr_mode_cmd_t":"f/m","osc_cmd_t":"f/o"}`
	climate    = `climate {"mode_cmd_t":"m","modes":["off","heat"],"temp_cmd_t":"t","max_temp":"30","curr_temp_t":"s","val_tpl":"{{value_json.t}}"}`
	lock       = `lock {"cmd_t":"d","stat_t":"s","stat_locked":"shut"}`
)

// part parses "KIND JSON".
func part(t *testing.T, announcement, name string) discovery.Part {
	t.Helper()
	kind, config, _ := strings.Cut(announcement, " ")
	found, err := discovery.Parse(kind+"/x", []byte(config))
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(found[0].Parts, func(p discovery.Part) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("%s has no part %q", announcement, name)
	}
	return found[0].Parts[i]
}

func TestStates(t *testing.T) {
	fails := errors.New("fails")
	for _, test := range []struct {
		announcement, part, payload string
		want                        any
	}{
		{`sensor {"stat_t":"s"}`, "", "1.50", "1.50"},
		{`sensor {"stat_t":"s","stat_cla":"total"}`, "", "1.50", 1.5},
		{`sensor {"stat_t":"s","stat_cla":"total"}`, "", "None", nil},
		{`sensor {"stat_t":"s","stat_cla":"total"}`, "", "nan", fails},
		{`sensor {"stat_t":"s","val_tpl":"{{value_json.a|default('')}}"}`, "", "{}", entity.ErrNoNews},
		{`binary_sensor {"stat_t":"s","pl_on":false,"pl_off":true,"val_tpl":"{{value_json.contact}}"}`, "", `{"contact":false}`, true},
		{`sensor {"stat_t":"s","unit_of_meas":" "}`, "", "0A1B", "0A1B"},
		{`binary_sensor {"stat_t":"s","pl_on":"OFF"}`, "", "OFF", true},
		{`binary_sensor {"stat_t":"s"}`, "", "maybe", fails},
		{`switch {"stat_t":"s","cmd_t":"c","pl_on":1,"pl_off":0}`, "", "0", false},
		{`number {"stat_t":"s","cmd_t":"c","pl_rst":"-"}`, "", "-", nil},
		{basicLight, "", `{"s":"ON"}`, true},
		{basicLight, "brightness", `{"b":50}`, 25.0},
		{jsonLight, "color_temp", `{"color_temp":250}`, 4000.0},
		{jsonLight, "brightness", `{"state":"OFF"}`, entity.ErrNoNews},
		{tplLight, "brightness", "255", 100.0},
		{blind, "", "200", "closed"},
		{blind, "position", "50", 75.0},
		{blind, "position", `{"position":50,"tilt_position":3}`, 75.0},
		{`cover {"stat_t":"s"}`, "", "stopped", "open"},
		{fan, "percentage", "2", 66.0},
		{climate, "current_temperature", `{"t":19.5}`, 19.5},
		{lock, "", "shut", "locked"},
		{`event {"stat_t":"s","evt_typ":["a"]}`, "", `{"event_type":"b"}`, fails},
	} {
		got, err := part(t, test.announcement, test.part).State.Read(&mqttlink.Message{Payload: []byte(test.payload)})
		if errors.Is(err, entity.ErrNoNews) {
			got = entity.ErrNoNews
		} else if err != nil {
			got = fails
		}
		if got != test.want {
			t.Errorf("%s, part %q, reads %s as %v, %v; want %v", test.announcement, test.part, test.payload, got, err, test.want)
		}
	}
}

func TestCommands(t *testing.T) {
	for _, test := range [][4]string{
		{`switch {"cmd_t":"c","cmd_tpl":"to {{value}}"}`, "", "on", "[{c to ON}]"},
		{`button {"cmd_t":"c"}`, "", "1", "[{c PRESS}]"},
		{`button {"cmd_t":"c"}`, "", "0", "[]"},
		{`number {"cmd_t":"c","min":1,"max":5}`, "", "2", "[{c 2}]"},
		{`number {"cmd_t":"c","min":1,"max":5}`, "", "6", "6 is outside the device's range of 1 to 5"},
		{`select {"cmd_t":"c","ops":["Day","Night"]}`, "", "night", "[{c Night}]"},
		{basicLight, "brightness", "50", "[{l/b 100} {l/set ON}]"},
		{basicLight, "brightness", "0", "[{l/set OFF}]"},
		{`light {"cmd_t":"l","bri_cmd_t":"b","on_cmd_type":"brightness"}`, "", "on", "[{b 255}]"},
		{jsonLight, "", "off", `[{l {"state":"OFF"}}]`},
		{jsonLight, "brightness", "0.1", `[{l {"brightness":1,"state":"ON"}}]`},
		{jsonLight, "color_temp", "4000", `[{l {"color_temp":250,"state":"ON"}}]`},
		{jsonLight, "effect", "blink", `[{l {"effect":"blink","state":"ON"}}]`},
		{tplLight, "", "on", "[{l on}]"},
		{tplLight, "brightness", "100", "[{l on,255}]"},
		{blind, "", "close", "[{c CLOSE}]"},
		{blind, "position", "75", "[{c/p 50}]"},
		{blind, "tilt", "30", "[{c/t t=30}]"},
		{fan, "percentage", "34", "[{f/p 2}]"},
		{fan, "oscillation", "on", "[{f/o oscillate_on}]"},
		{climate, "", "heat", "[{m heat}]"},
		{climate, "temperature", "21", "[{t 21.0}]"},
		{lock, "", "unlock", "[{d UNLOCK}]"},
	} {
		p := part(t, test[0], test[1])
		level, _ := nodeproto.ParseLevel(test[2])
		if place, err := nodeproto.Choose(p.Choices, test[2]); err == nil {
			level = nodeproto.Level(place)
		}
		sent, _, err := p.Command(level)
		got := fmt.Sprint(sent)
		if err != nil {
			got = err.Error()
		}
		if got != test[3] {
			t.Errorf("%s, part %q, set to %s gives %s; want %s", test[0], test[1], test[2], got, test[3])
		}
	}
}

func TestDeviceSharesItsOptionsAndSurvivesABadComponent(t *testing.T) {
	found, err := discovery.Parse("device/d", []byte(`{"dev":{"name":"Büro","sa":"Office"},"~":"d","stat_t":"~/s","avty":[{"t":"~/lwt"}],"cmps":{
		"a":{"p":"sensor","dev_cla":"temperature","uniq_id":"a"},"gone":{"p":"sensor"},"bad":{"p":"switch","cmd_t":"x/+"}}}`))
	if err == nil || !strings.Contains(err.Error(), "may have no + or #") || len(found) != 1 {
		t.Fatalf("found %+v, %v", found, err)
	}
	e := found[0]
	got := []string{e.Key, e.Slug, e.Room, e.Parts[0].State.Topic, e.Parts[0].Availability.Sources[0].Topic}
	if want := []string{"sensor a", "buro_temperature", "Office", "d/s", "d/lwt"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
