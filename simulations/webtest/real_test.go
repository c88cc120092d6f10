//go:build real

package webtest

import (
	"testing"

	"tendril/simulations/browser"
	"tendril/simulations/rig"
)

func TestRealSignIn(t *testing.T) {
	hub, page := rig.StartHub(t, ""), browser.Start(t)
	page.SignIn(hub)
	if status := browser.Eval[int](page, `fetch("/api/v1/halt", {method: "POST"}).then(r => r.status)`); status != 200 {
		t.Errorf("halt = %d, want 200", status)
	}
}
