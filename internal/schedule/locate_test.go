package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"tendril/internal/config"
	"tendril/internal/schedule"
)

func TestLocate(t *testing.T) {
	for text, want := range map[string]string{
		"": "<nil> <nil>",
		"timezone: UTC\nposition: {latitude: 0, longitude: 10}": "UTC &{0 10} <nil>",
		"timezone: Oslo":                         `f:1: timezone: unknown time zone "Oslo"`,
		"position: {latitude: 59}":               "f:1: position: give a latitude",
		"position: {latitude: 91, longitude: 0}": "f:1: position: give a latitude",
	} {
		file, err := config.Parse("f", []byte(text), config.Env{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln(schedule.Locate(file.Key("timezone"), file.Key("position"))); !strings.Contains(got, want) {
			t.Errorf("%q gave %s; want %s", text, got, want)
		}
	}
}
