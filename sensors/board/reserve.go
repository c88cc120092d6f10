package board

import (
	"fmt"
	"sync"

	"tendril/sensors"
)

type reservation struct{ config, what string }

// reserved maps each reservation to the id of its device.
var reserved sync.Map

// Reserve fails if another device of the same config has reserved what, such as
// "pin GPIO17".
//
// A new config is opened while the old one still runs, and may well give the pin
// to another id. So a device calls release when it is first used, as well as when
// it is closed: only devices that are still being opened can collide.
func Reserve(c sensors.Config, what string) (release func(), err error) {
	key := reservation{c.Dir, what}
	if other, taken := reserved.LoadOrStore(key, c.ID); taken && other != c.ID {
		return nil, fmt.Errorf("%s is already used by the device %s", what, other)
	}
	return sync.OnceFunc(func() { reserved.CompareAndDelete(key, c.ID) }), nil
}
