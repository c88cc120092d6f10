package api

import (
	"context"
	"time"

	"tendril/hub/access"
	"tendril/hub/approvals"
	"tendril/nodeproto"
)

// Endpoints about approvals.
var (
	ListApprovals  = Endpoint[None, []approvals.Request]{"GET /api/v1/approvals", "List the requests that wait for approval"}
	Approve        = Endpoint[Approval, approvals.Request]{"POST /api/v1/approvals/{id}/approve", "Approve a request"}
	Deny           = Endpoint[Identified, approvals.Request]{"POST /api/v1/approvals/{id}/deny", "Deny a request"}
	ListStanding   = Endpoint[None, []approvals.Standing]{"GET /api/v1/standing", "List the standing approvals"}
	Allow          = Endpoint[Allowance, approvals.Standing]{"POST /api/v1/standing", "Approve a set of medium-tier commands for a period"}
	RevokeStanding = Endpoint[Identified, None]{"DELETE /api/v1/standing/{id}", "End a standing approval"}
)

// Identified picks one thing by its id.
type Identified struct {
	ID string `json:"id"`
}

// Approval is a yes to one request.
type Approval struct {
	ID      string             `json:"id"`
	Confirm bool               `json:"confirm,omitempty" jsonschema:"count as both yeses of a high-tier request"`
	For     nodeproto.Duration `json:"for,omitempty" jsonschema:"also approve the same command on the same device for this long"`
}

// Allowance asks for a standing approval.
type Allowance struct {
	approvals.Scope
	For nodeproto.Duration `json:"for"`
}

func (s *Server) serveApprovals() {
	board := s.Approvals
	serve(s, ListApprovals, func(context.Context, access.Caller, None) ([]approvals.Request, error) { return board.Waiting(), nil })
	serve(s, Approve, func(_ context.Context, by access.Caller, in Approval) (approvals.Request, error) {
		return board.Approve(by, in.ID, approvals.Yes{Confirmed: in.Confirm, Stand: time.Duration(in.For)})
	})
	serve(s, Deny, func(_ context.Context, by access.Caller, in Identified) (approvals.Request, error) {
		return board.Deny(by, in.ID)
	})
	serve(s, ListStanding, func(context.Context, access.Caller, None) ([]approvals.Standing, error) { return board.Standing() })
	serve(s, Allow, func(_ context.Context, by access.Caller, in Allowance) (approvals.Standing, error) {
		return board.Allow(by, in.Scope, time.Duration(in.For))
	})
	serve(s, RevokeStanding, func(_ context.Context, by access.Caller, in Identified) (None, error) {
		return None{}, board.Revoke(by, in.ID)
	})
}
