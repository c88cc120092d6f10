package rollouts

import (
	"context"
	"fmt"
	"slices"

	"tendril/firmware-tools/rollout"
	"tendril/hub/doctor"
)

// Check is a [doctor.Check] for rollouts that have stopped, and still have nodes to go on with.
func (s *Service) Check(context.Context) (findings []doctor.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left := func(t rollout.Target) bool {
		if !t.Open() {
			return false
		}
		_, gone := s.nodeOf(t)
		return gone == nil
	}
	all, err := s.stored()
	if err != nil {
		return []doctor.Finding{{Subject: "rollouts", Severity: doctor.Warning, Problem: "cannot be read: " + err.Error()}}
	}
	for _, rec := range all {
		if rec.Course.Phase != rollout.Stopped {
			continue
		} else if r, err := s.find(rec.ID); err == nil && !slices.ContainsFunc(r.Targets, left) {
			continue
		}
		findings = append(findings, doctor.Finding{
			Subject: "rollout " + rec.ID, Severity: doctor.Warning,
			Problem: fmt.Sprintf("stopped sending %s because %s", rec.What, rec.Course.Reason),
			Remedy:  fmt.Sprintf("see `tendril firmware rollout status %s`; then `resume` or `cancel` it, or start another to the same nodes", rec.ID),
		})
	}
	return findings
}
