package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func in(t *testing.T, zone, when string) time.Time {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	at, err := time.ParseInLocation("2006-01-02 15:04", when, location)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func mustParse(t *testing.T, line string, zone *time.Location) *Cron {
	t.Helper()
	cron, err := ParseCron(line, zone)
	if err != nil {
		t.Fatal(err)
	}
	return cron
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, line, zone, after, want string }{
		{"weekdays", "30 6 * * mon-fri", "UTC", "2026-01-02 06:30", "01-05 06:30+0000, 01-06 06:30+0000"},
		{"tag", "@daily", "Asia/Kathmandu", "2026-01-02 06:30", "01-03 00:00+0545"},
		{"leap day", "0 0 29 2 *", "Europe/Berlin", "2026-01-02 00:00", "02-29 00:00+0100"},
		{"end of a leap year", "0 12 1 1 *", "Europe/Berlin", "2040-12-31 10:00", "01-01 12:00+0100"},
		{"skipped", "0 2 * * *", "Europe/Berlin", "2026-03-28 12:00", "03-29 03:00+0200, 03-30 02:00+0200"},
		{"skipped twice", "15,45 2 * * *", "Europe/Berlin", "2026-03-28 12:00", "03-29 03:00+0200, 03-30 02:15+0200"},
		{"repeated", "0 2 * * *", "Europe/Berlin", "2026-10-24 12:00", "10-25 02:00+0200, 10-26 02:00+0100"},
		{"repeated in the west", "30 1 * * *", "America/New_York", "2026-10-31 12:00", "11-01 01:30-0400, 11-02 01:30-0500"},
		{"hourly in autumn", "30 * * * *", "Europe/Berlin", "2026-10-25 01:45", "10-25 02:30+0200, 10-25 02:30+0100, 10-25 03:30+0100"},
		{"hourly in spring", "30 * * * *", "Europe/Berlin", "2026-03-29 01:15", "03-29 01:30+0100, 03-29 03:30+0200"},
	} {
		t.Run(c.name, func(t *testing.T) {
			at := in(t, c.zone, c.after)
			cron := mustParse(t, c.line, at.Location())
			var got []string
			for range strings.SplitSeq(c.want, ", ") {
				at = cron.Next(at)
				got = append(got, at.Format("01-02 15:04-0700"))
			}
			if strings.Join(got, ", ") != c.want {
				t.Errorf("runs at %v, want %s", got, c.want)
			}
		})
	}
}

func TestDailyJobRunsOnceEveryDay(t *testing.T) {
	for _, zone := range []string{"Europe/London", "America/New_York", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca"} {
		for _, line := range []string{"0 0 * * *", "30 1 * * *", "0 2 * * *", "15 2 * * *", "0 3 * * *"} {
			at := in(t, zone, "2027-12-31 12:00")
			cron := mustParse(t, line, at.Location())
			for day := 1; day <= 366; day++ {
				if at = cron.Next(at); at.YearDay() != day {
					t.Fatalf("%q in %s: run %d is at %v", line, zone, day, at)
				}
			}
		}
	}
}

func TestBadCron(t *testing.T) {
	for line, want := range map[string]string{
		"":                        "not a cron line",
		"0 2 * *":                 "not a cron line",
		"0 0 2 * * *":             "not a cron line",
		"@everysecond":            "not a cron line",
		"0,61 2 * * *":            `"61" is not a valid minute`,
		"0 24 * * *":              `"24" is not a valid hour`,
		"*/0 * * * *":             "not a valid minute",
		"0 2 * * funday":          "not a valid day of the week",
		"0 0 30 2 *":              "never comes due",
		strings.Repeat("1,", 200): "longer than",
	} {
		if _, err := ParseCron(line, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseCron(%.20q) = %v, want %q", line, err, want)
		}
	}
}

func TestCursor(t *testing.T) {
	// The job is due at 02:00, and runs at the times with a star.
	for name, clock := range map[string][]string{
		"on time":             {"2026-05-10 01:59", "*2026-05-10 02:00", "2026-05-10 02:01", "*2026-05-11 02:00"},
		"a little late":       {"2026-05-10 01:00", "*2026-05-10 02:09"},
		"too late":            {"2026-05-10 01:00", "2026-05-10 02:11"},
		"set back":            {"*2026-05-10 02:00", "2026-05-10 01:59", "2026-05-10 02:00", "2026-05-09 02:00", "*2026-05-11 02:00"},
		"briefly years ahead": {"*2099-01-01 02:00", "2026-05-10 01:00", "*2026-05-10 02:00"},
		"briefly years back":  {"*2026-05-10 02:00", "2020-01-01 12:00", "2026-05-10 02:01", "*2026-05-11 02:00"},
	} {
		var cursor Cursor
		for _, step := range clock {
			when, want := strings.CutPrefix(step, "*")
			if got := cursor.Take(mustParse(t, "0 2 * * *", time.UTC), in(t, "UTC", when)); got != want {
				t.Errorf("%s: at %s Take = %v", name, when, got)
			}
		}
	}
}

// The expected times are those of the Python library astral 3.2.
func TestDaylight(t *testing.T) {
	for _, c := range []struct {
		zone            string
		at              Position
		date, rise, set string
	}{
		{"Europe/London", Position{51.5074, -0.1278}, "2025-06-21", "04:43", "21:21"},
		{"America/New_York", Position{40.7128, -74.006}, "2025-03-09", "07:17", "18:56"},
		{"Australia/Sydney", Position{-33.8688, 151.2093}, "2025-12-21", "05:41", "20:05"},
		{"America/Guayaquil", Position{-0.18, -78.47}, "2030-09-22", "06:03", "18:10"},
		{"Pacific/Kiritimati", Position{1.87, -157.43}, "2026-01-01", "06:33", "18:33"},
		{"Europe/Oslo", Position{69.65, 18.96}, "2026-03-20", "05:44", "18:01"},
		{"Asia/Kathmandu", Position{27.72, 85.32}, "2028-02-29", "06:29", "18:04"},
	} {
		got := c.at.Daylight(in(t, c.zone, c.date+" 23:30"))
		off := []time.Duration{got.Rise.Sub(in(t, c.zone, c.date+" "+c.rise)).Abs(), got.Set.Sub(in(t, c.zone, c.date+" "+c.set)).Abs()}
		if slices.Max(off) > time.Minute || got.PolarDay() || got.PolarNight() {
			t.Errorf("%s: sun from %v to %v, want %s to %s", c.zone, got.Rise, got.Set, c.rise, c.set)
		}
	}
}

func TestPolarDayAndNight(t *testing.T) {
	june, december := in(t, "UTC", "2026-06-21 00:00"), in(t, "UTC", "2026-12-21 00:00")
	for _, north := range []Position{{69.65, 18.96}, {90, 0}} {
		south := Position{-north.Latitude, north.Longitude}
		if !north.Daylight(june).PolarDay() || !north.Daylight(december).PolarNight() ||
			!south.Daylight(june).PolarNight() || !south.Daylight(december).PolarDay() {
			t.Errorf("at latitude ±%v the sun rises and sets at a solstice", north.Latitude)
		}
	}
}
