package schedule

import (
	"math"
	"time"
)

// Position is a place on Earth, in degrees north and east.
type Position struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
}

// Valid reports whether the position is on the globe.
func (p Position) Valid() bool { return math.Abs(p.Latitude) <= 90 && math.Abs(p.Longitude) <= 180 }

// Daylight is when the sun is up on one day. In polar night Rise and Set are
// both solar noon, and in polar day they lie twelve hours either side of it.
type Daylight struct {
	Rise, Set time.Time
}

// PolarDay reports whether the sun never sets.
func (d Daylight) PolarDay() bool { return d.Set.Sub(d.Rise) >= 24*time.Hour }

// PolarNight reports whether the sun never rises.
func (d Daylight) PolarNight() bool { return d.Set.Equal(d.Rise) }

const (
	degree = math.Pi / 180
	// perDegree is how long the Earth takes to turn one degree.
	perDegree = float64(4 * time.Minute)
	// horizon is the height of the sun's centre when refraction shows its rim.
	horizon = -0.833 * degree
)

// epoch is J2000, from which the orbit's elements are counted.
var epoch = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)

// Daylight returns sunrise and sunset on day's date, in day's zone, to the
// nearest minute.
func (p Position) Daylight(day time.Time) Daylight {
	year, month, date := day.Date()
	midday := time.Date(year, month, date, 12, 0, 0, 0, day.Location())
	// Near the date line a zone's date is not its longitude's, so take the mean
	// solar noon that is closest to midday on the clock.
	meanNoon := epoch.Add(time.Duration(-p.Longitude * perDegree))
	meanNoon = meanNoon.Add(midday.Sub(meanNoon).Round(24 * time.Hour))

	declination, lag := sunAt(meanNoon)
	noon := meanNoon.Add(lag).In(day.Location())
	half := p.halfDay(declination)
	morning, evening := half, half
	if half > 0 && half < 12*time.Hour {
		// The sun moves north or south during the day, which matters at high latitudes.
		atRise, _ := sunAt(noon.Add(-half))
		atSet, _ := sunAt(noon.Add(half))
		morning, evening = p.halfDay(atRise), p.halfDay(atSet)
	}
	return Daylight{Rise: noon.Add(-morning).Round(time.Minute), Set: noon.Add(evening).Round(time.Minute)}
}

// halfDay is the time from solar noon to sunset.
func (p Position) halfDay(declination float64) time.Duration {
	latitude := p.Latitude * degree
	cos := (math.Sin(horizon) - math.Sin(latitude)*math.Sin(declination)) / (math.Cos(latitude) * math.Cos(declination))
	return time.Duration(math.Acos(max(-1, min(1, cos))) / degree * perDegree).Round(time.Second)
}

// sunAt returns the sun's declination, and how far it lags the mean sun.
func sunAt(t time.Time) (declination float64, lag time.Duration) {
	const tilt = 23.436 * degree
	days := t.Sub(epoch).Hours() / 24
	mean := (280.460 + 0.9856474*days) * degree
	anomaly := (357.528 + 0.9856003*days) * degree
	longitude := mean + (1.915*math.Sin(anomaly)+0.020*math.Sin(2*anomaly))*degree
	ascension := math.Atan2(math.Cos(tilt)*math.Sin(longitude), math.Cos(longitude))
	return math.Asin(math.Sin(tilt) * math.Sin(longitude)),
		time.Duration(math.Remainder(ascension-mean, 2*math.Pi) / degree * perDegree)
}
