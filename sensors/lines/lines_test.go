package lines_test

import (
	"io"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tendril/sensors"
	"tendril/sensors/lines"
	"tendril/sensors/sensorstest"
)

func open(t *testing.T, options string, log io.Writer) (*lines.Gauge, error) {
	t.Helper()
	var o struct {
		lines.Layout
		Fields []lines.Field `json:"fields"`
	}
	if err := sensorstest.Config(t, t.TempDir(), "{"+options+"}").Decode(&o); err != nil {
		t.Fatal(err)
	}
	return lines.New(o.Layout, o.Fields, slog.New(slog.NewTextHandler(log, nil)))
}

const (
	csv  = "format: csv, fields: [{name: a}, {name: b}]"
	json = "format: json, fields: [{name: a}, {name: b, key: probes.1.T}]"
)

func TestReadings(t *testing.T) {
	one := func(v any) sensors.Values { return sensors.Values{"value": v} }
	both := sensors.Values{"a": 1.5, "b": 2.0}
	for _, test := range []struct {
		options, text string
		want          sensors.Values
	}{
		{"", "1\r2\r", one(2.0)},
		{"", "Logger v2.1\r\n21.5\r\n3 of 4 probes\r\n\xff\x003\r\n2026-01-02\r\n", one(21.5)},
		{"", "\x02-   12.34 g\x03\r\n", one(-12.34)},
		{"", "+1.234500E-03", one(0.0012345)},
		{"", "\xff\xfe3\x001\x00\r\x00\n\x00", one(31.0)},
		{"", "5\n" + strings.Repeat(" ", 2*lines.MaxLine) + "7\n", one(5.0)},
		{"unit: °C", "21.5 C", one(21.5)},
		{"unit: V", "1.2V\n12 mV", one(1.2)},
		{"unit: V, suffix: mV, scale: 0.001", "21500 mV", one(21.5)},
		{"decimal: ','", "21,5\n1.234", one(21.5)},
		{"prefix: 'T='", "T=21\nH=40\n7", one(21.0)},
		{"type: boolean", "ON", one(true)},
		{"type: text", " ready ", one("ready")},
		{csv, "a,b\n1.5, \"2\",\n", both},
		{csv, "1.5,2\n3,4,5\n6\nv,7\n", both},
		{csv, "1.5,1\n,2", both},
		{csv, "B,A\n2,1.5", nil},
		{json, `{"a": 1}` + "\n" + `{"a": NaN, "probes.1.T": 2}`, sensors.Values{"b": 2.0}},
		{csv, "1,1\nnan,2", sensors.Values{"b": 2.0}},
		{csv + ", separator: ';', decimal: ','", "1,5;2", both},
		{csv + ", separator: ' '", " 1.5 \t 2", both},
		{csv + `, separator: "\t"`, "1.5\t1\n\t2", both},
		{"format: csv, columns: 3, fields: [{name: value, column: 2}]", "12:00,4,OK", one(4.0)},
		{json, `{"a": 1.5, "probes": [0, {"T": "2"}]}` + "\n{\"a\": null}\n{\"a\": 9", both},
		{json, "{\n \"a\": 1.5,\n \"probes.1.T\": 2\n}\n", both},
	} {
		g, err := open(t, test.options, io.Discard)
		if err != nil || g.TakeAll(test.text) != nil {
			t.Fatalf("{%s}: %v", test.options, err)
		}
		if got, err := g.Values(); !maps.Equal(got, test.want) {
			t.Errorf("{%s} reads %.60q as %v, %v; want %v", test.options, test.text, got, err, test.want)
		}
	}
}

func TestNoReading(t *testing.T) {
	for text, cause := range map[string]string{
		"1\n9.9E37": "out of range", "1\n-9.90000000E+37": "out of range", "1\n+9.91E+37": "out of range", "1\novf": "out of range",
		"1,5": "decimal", "1.2.3": "not one number", "1e999": "not a number", "12 mV": `suffix: \"mV\"`, strings.Repeat("1", 5000): "limit of 4096",
	} {
		var log strings.Builder
		g, _ := open(t, "unit: V", &log)
		_ = g.TakeAll(strings.Repeat(text+"\n", 3))
		if got, err := g.Values(); err == nil || strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), cause) {
			t.Errorf("%.20q gave %v, %v; want no value, and one line about %q in the log:\n%s", text, got, err, cause, &log)
		}
	}
}

func TestEachValueLapsesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := open(t, csv+", silence: 4s", io.Discard)
		sink := sensorstest.NewSink(t)
		_ = g.Follow(sink, func(each func(string)) error {
			start := time.Now()
			expect := func(at time.Duration, want sensors.Values) {
				if got := sink.NextReport(); !maps.Equal(got, want) || time.Since(start) != at {
					t.Errorf("got %v after %v; want %v after %v", got, time.Since(start), want, at)
				}
			}
			each("1,2")
			expect(0, sensors.Values{"a": 1.0, "b": 2.0})
			time.Sleep(time.Second)
			each("noise")
			each("3,")
			expect(time.Second, sensors.Values{"a": 3.0, "b": 2.0})
			expect(4*time.Second, sensors.Values{"a": 3.0})
			expect(5*time.Second, nil)
			return nil
		})
	})
}

func TestBadOptions(t *testing.T) {
	for options, cause := range map[string]string{
		"format: xml": "not plain", "fields: [{name: a}, {name: b}]": "csv or json", csv + ", columns: 1": "column 2",
		csv + ", scale: 2": "each field", csv + ", separator: ab": "one character", "fields: [{name: a, key: b}]": "format: json",
		"format: csv, fields: [{name: a}, {name: a}]": "two fields", "fields: [{unit: V}]": "field name",
	} {
		if _, err := open(t, options, io.Discard); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("{%s} gave %v; want %q", options, err, cause)
		}
	}
}
