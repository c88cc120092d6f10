package attention

import (
	"testing"
	"time"

	"tendril/internal/fuzztest"
)

func FuzzHoursHoldPartOfADay(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		var hours Hours
		if hours.UnmarshalText([]byte(text)) != nil || text == "off" {
			return
		}
		end := time.Date(2027, 1, 2, 0, int(hours.until), 0, 0, time.UTC)
		if !hours.Hold(end.Add(-time.Minute)) || hours.Hold(end) {
			t.Errorf("%+v do not end at %v", hours, end)
		}
	}, "22:00-07:00", "9:00 - 0:00", "off-off", "07:00-07:00")
}
