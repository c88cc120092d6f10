//go:build real

package camera_test

import (
	"testing"
	"time"
)

// eventually polls a peer that has no way to say when it is ready.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline, tick := time.Now().Add(20*time.Second), time.Tick(50*time.Millisecond)
	for err := try(); err != nil; err = try() {
		if (<-tick).After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}
