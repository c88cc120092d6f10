//go:build lean

package reflex

import (
	"tendril/nodeproto"
	"tendril/sensors"
)

// The lean build has no model to ask.

func isQuestion(nodeproto.Action) bool     { return false }
func checkQuestion(nodeproto.Action) error { return nil }

type sight struct{}

func (*sight) note(sensors.Reply, error)     {}
func (*Runner) ask(*job, *task, sight) error { return nil }
