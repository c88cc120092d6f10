package cond

import (
	"errors"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"tendril/internal/rule/window"
	"tendril/internal/schedule"
	"tendril/nodeproto"
)

var values = map[string]any{
	"temp.value": 31.0, "pi-4.temp.value": 40.0, "4-way.value": 2.0, "relay.1": 1.0, "lost.value": nil,
	"front-door.value": true, "mode.value": "éco", "air.co2": 400.0, "air.rh": 50.0,
}

func catalog() Catalog {
	c := Catalog{Readings: map[string]Field{}, Zone: time.UTC}
	for name := range values {
		c.Readings[name] = Field{Type: nodeproto.Number}
	}
	c.Readings["front-door.value"] = Field{Type: nodeproto.Boolean}
	c.Readings["mode.value"] = Field{Type: nodeproto.Text}
	return c
}

// evaluate runs text a minute after every reading was sampled.
func evaluate(catalog Catalog, text string, wall time.Time) (Truth, error) {
	c := Compiler{Catalog: catalog, OnEvent: true}
	cond, err := c.Compile(text)
	if err != nil {
		return Unknown, err
	}
	env := &Env{Moment: Moment{Mono: time.Minute, Wall: wall}, Wake: Never, Event: "cam.motion", Data: map[string]any{
		"score": 0.9, "count": "3", "n": 2, "label": "person", "box": map[string]any{"w": 10.0}, "temp.value": 5.0,
	}}
	for _, input := range c.Inputs.Readings {
		env.Readings = append(env.Readings, &Reading{Value: ValueOf(values[input.Name]), Seen: true})
	}
	for _, span := range c.Inputs.Windows {
		w := window.New(span.Length)
		n, known := env.Readings[span.Reading].Value.Number()
		w.Set(0, n, known)
		env.Windows = append(env.Windows, w)
	}
	return cond(env), nil
}

func TestConditions(t *testing.T) {
	for want, texts := range map[Truth][]string{
		True: {
			`temp.value > 30`, `front-door.value`, `pi-4.temp.value == 40 and 4-way.value == 2 && relay.1 == 1`,
			`pi-4.temp.value-temp.value == 9`, `temp.value-1 == 30`, `40-temp.value == 9`, `5-3 == 2`,
			`1 + 2 * 3 - 4 / 2 == 5`, `10 - 3 - 2 == 5`, `-temp.value < -30`, `7 % 4 == 3`, `abs(1 - 3) == 2`,
			`1e-3 < .5`, `0x10 == 16`, `1_000 == 1000`, `30 < temp.value <= 31 < 32`,
			`mode.value == "éco" && temp.value > 3`, `mode.value in ['away', "éco"]`, `mode.value not in ["a-b.c 5m"]`,
			`mode.value endsWith "co"`, `temp.value in 30..32`, `not (temp.value < 3)`,
			`temp.value > (front-door.value ? 18 : 99)`, `lost.value ?? 7 == 7`,
			`lost.value > 1 || temp.value > 30`, `temp.value > 30 || between("22:00", "06:00")`,
			`!available(lost.value) && available(temp.value)`,
			`age(temp.value) > 30s`, `age(temp.value) == "1m"`, `"2m" > age(temp.value)`, `age(temp.value) < 1m30s-1.5s`,
			`mean(temp.value, 5m) == 31`, `max(front-door.value, "1d") == 1`, `rate(temp.value, 10s) == 0`,
			`event == "cam.motion"`, `event.score > 0.5 && event.label contains "son"`, `event.count > event.n`,
			`event.count == 3`, `event.box.w == 10 && event.temp.value == 5`, `!available(event.other)`,
		},
		False: {
			`temp.value < 30`, `!front-door.value`, `lost.value > 1 && temp.value < 30`, `1 < 2 < 2`,
			`event.label == "cat"`, `true && false || false`,
		},
		Unknown: {
			`lost.value < 1`, `!(lost.value > 1)`, `lost.value > 1 || false`, `true && lost.value == 0`,
			`mean(lost.value, 5m) < 1`, `rate(temp.value, 5m) < 1`, `1 / 0 > 1`, `hour >= 0`,
			`event.other != 1`, `event.label > 1`, `event.score`, `(lost.value > 1 ? 1 : 2) > 0`,
		},
	} {
		for _, text := range texts {
			if got, err := evaluate(catalog(), text, time.Time{}); got != want || err != nil {
				t.Errorf("%s = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`tmep.value > 30`:                    `column 1: unknown reading "tmep.value"; did you mean "temp.value"?`,
		`1 < 2 && temp > 30`:                 `column 10: "temp" is not a whole reading; did you mean "temp.value"?`,
		`front-door`:                         `did you mean "front-door.value"?`,
		`air > 3`:                            `choose from air.co2, air.rh`,
		`mode.value == "é" && 4-wya.value>1`: `column 22: unknown reading "4-wya.value"; did you mean "4-way.value"?`,
		`temp.value = 30`:                    `column 12: unexpected "="; did you mean "=="?`,
		`true | false`:                       `did you mean "||"?`,
		`avg(temp.value, 5m) > 1`:            `column 1: unknown function "avg"; did you mean "mean"?`,
		`temp.value`:                         `temp.value is a number, but true or false is needed here; compare it`,
		`temp.value > "30"`:                  `column 14: "30" is text, but a number is needed here; leave out the quotes`,
		`front-door.value == 1`:              `write true or false`,
		`mode.value == eco`:                  `put it in quotes`,
		`mode.value > "a"`:                   `needs numbers`,
		`age(temp.value) > 30`:               `write it with a unit`,
		`temp.value > 30C`:                   `column 14`,
		`temp.value >`:                       `column 13: the condition ends`,
		`(temp.value > 1`:                    `")" should follow`,
		`temp.value > 1 @`:                   `column 16`,
		`mode.value == "eco`:                 `not terminated`,
		`mean(temp.value) > 1`:               `as in mean(temp.value, 5m)`,
		`mean(temp.value, 30d) > 1`:          `from 1s to 7d`,
		`mean(mode.value, 5m) > 1`:           `is text`,
		`min(1, 2) > 1`:                      `the name of a reading`,
		`weekday in ["sat", "Sunday"]`:       `column 20: "Sunday" is not a weekday`,
		`huor > 3`:                           `did you mean "hour"?`,
		`between("25:00", "06:00")`:          `not a time of day`,
		`between("06:00", "06:00")`:          `two different times`,
		`between(sunset, "23:00")`:           `column 9: sunset needs the place`,
		`hour > sunset`:                      `belongs in between`,
		`2 ** 9 > 1`:                         `cannot be used here`,
		`all(1..999999, true)`:               `unknown function`,
		strings.Repeat("(", 1001):            `1000 characters`,
		strings.Repeat("(", 40) + "true" + strings.Repeat(" in [true, true])", 40): `500 terms`,
	} {
		if _, err := evaluate(catalog(), text, time.Time{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", text, err, want)
		}
	}
}

func TestCalendar(t *testing.T) {
	positions := map[string]schedule.Position{
		"Europe/London":      {Latitude: 51.51, Longitude: -0.13},  // 04:43 to 21:22 at midsummer
		"Atlantic/Reykjavik": {Latitude: 64.15, Longitude: -21.94}, // 02:55 to 00:04
		"Europe/Oslo":        {Latitude: 69.65, Longitude: 18.96},  // polar day and night
	}
	for _, c := range []struct{ zone, date, text, yes, no string }{
		{"Europe/London", "06-21", `between("22:00", "6:00")`, "22:00 00:00 05:59", "06:00 21:59"},
		{"Europe/London", "06-21", `between("09:00", "24:00")`, "09:00 23:59", "00:00 08:59"},
		{"Europe/London", "06-21", `weekday == "sun" && month == 6 && day == 21 && hour == 0 && minute < 30`, "00:29", "00:30"},
		{"Europe/London", "06-21", `between(sunset-30m, sunrise + 1h)`, "20:55 00:00 05:40", "20:48 05:46"},
		{"Europe/London", "06-21", `between(sunset, "21:00")`, "", "12:00 21:10 23:00"},
		{"Europe/London", "06-21", `between(sunset, "01:00")`, "23:00 00:59", "01:00 21:00"},
		{"Europe/London", "06-21", `between("06:30", sunrise)`, "", "04:00 07:00 23:00"},
		{"Europe/London", "12-21", `between("06:30", sunrise)`, "07:00", "06:00 09:00"},
		{"Atlantic/Reykjavik", "06-21", `between(sunset, sunrise)`, "00:10 02:50", "23:59 00:00 03:00"},
		{"Europe/Oslo", "06-21", `between(sunset - 30m, sunrise)`, "", "00:30 12:00 23:59"},
		{"Europe/Oslo", "06-21", `between(sunrise, sunset)`, "00:30 12:00 23:59", ""},
		{"Europe/Oslo", "12-21", `between(sunset + 30m, sunrise)`, "00:00 11:50 23:59", ""},
		{"Europe/Oslo", "12-21", `between(sunset, "22:00")`, "13:00", "22:00 08:00"},
	} {
		place, position := catalog(), positions[c.zone]
		place.Position = &position
		place.Zone, _ = time.LoadLocation(c.zone)
		for want, times := range map[Truth]string{True: c.yes, False: c.no} {
			for clock := range strings.FieldsSeq(times) {
				wall, _ := time.ParseInLocation("2006-01-02 15:04", "2026-"+c.date+" "+clock, place.Zone)
				if got, err := evaluate(place, c.text, wall.UTC()); got != want || err != nil {
					t.Errorf("%s at %v = %v, %v; want %v", c.text, wall, got, err, want)
				}
			}
		}
	}
}

func TestAnyTextCompilesOrIsPlaced(t *testing.T) {
	words := strings.Fields(`temp.value lost.value front-door.value mode.value event event.n hour weekday sunset 1 0 2.5 5m
		"é" "22:00" true ( ( ) ) [ ] , ? : ?? .. . - + * / ! not in && || == < >= = contains mean( age( between( available( abs( " 0x 1e /*`)
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 9).Draw(t, "words"), rapid.SampledFrom([]string{" ", ""}).Draw(t, "gap"))
			_, err := evaluate(catalog(), text, time.Unix(1e9, 0))
			if bad, ok := errors.AsType[*Error](err); err != nil && (!ok || bad.Column < 1 || bad.Column > len(text)+1) {
				t.Fatalf("%s: %v", text, err)
			}
		}
	})
}
