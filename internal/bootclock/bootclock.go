// Package bootclock reads a clock that needs no battery and never jumps.
package bootclock

import (
	"crypto/rand"
	"sync"

	"tendril/nodeproto"
)

// Now reads the clock in the wire's unit.
func Now() nodeproto.Clock { return nodeproto.Clock(Since().Milliseconds()) }

var processID = sync.OnceValue(rand.Text)
