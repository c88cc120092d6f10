package schedule

import (
	"errors"
	"time"

	"tendril/internal/config"
)

// Locate reads a config's time zone and position. Where the config is silent,
// they are the machine's own zone and nil.
func Locate(timezone, position config.Section) (zone *time.Location, at *Position, err error) {
	var name string
	if err := errors.Join(timezone.Decode(&name), position.Decode(&at)); err != nil {
		return nil, nil, err
	}
	if zone = time.Local; name != "" {
		if zone, err = time.LoadLocation(name); err != nil {
			err = timezone.Errorf("unknown time zone %q; use a name such as Europe/Oslo", name)
		}
	}
	if at != nil && (!at.Valid() || !position.Key("latitude").IsSet() || !position.Key("longitude").IsSet()) {
		err = errors.Join(err, position.Errorf("give a latitude from -90 to 90, and a longitude from -180 to 180"))
	}
	return zone, at, err
}
