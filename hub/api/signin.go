package api

import (
	"context"
	"net/http"
	"time"

	"tendril/hub/access"
	"tendril/hub/httpx"
)

// Endpoints about signing in to the dashboard.
var (
	MakeSignInLink = Endpoint[None, SignInLink]{"POST /api/v1/signin-links", "Make a link that signs one browser in"}
	SignOutAll     = Endpoint[None, None]{"DELETE /api/v1/browsers", "Sign every browser out"}
)

// SignInLink signs one browser in, at any of the hub's addresses.
type SignInLink struct {
	// Secret is in the link's fragment, which reaches neither a log nor a link preview.
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires"`
}

// At is the link for the dashboard at base.
func (l SignInLink) At(base string) string { return base + "/#signin=" + l.Secret }

func (s *Server) serveSignIn() {
	serve(s, MakeSignInLink, func(_ context.Context, by access.Caller, _ None) (link SignInLink, err error) {
		if err = by.MustBePerson("sign in"); err == nil {
			link.Secret, link.Expires = s.Gate.Link(by)
		}
		return link, err
	})
	serve(s, SignOutAll, func(_ context.Context, by access.Caller, _ None) (None, error) {
		if err := by.MustBePerson("sign browsers out"); err != nil {
			return None{}, err
		}
		return None{}, s.Gate.SignOutAll(by)
	})
	s.open("POST /api/v1/signin", func(w http.ResponseWriter, r *http.Request) error {
		var link SignInLink
		if err := httpx.Read(w, r, 1<<10, &link); err != nil {
			return err
		}
		proof, err := s.Gate.SignIn(w, r, link.Secret)
		if err != nil {
			return err
		}
		return httpx.Write(w, http.StatusOK, map[string]string{"proof": proof})
	})
	s.guard("POST /api/v1/signout", func(w http.ResponseWriter, r *http.Request, _ access.Caller) error {
		if err := s.Gate.SignOut(w, r); err != nil {
			return err
		}
		return httpx.Write(w, http.StatusOK, None{})
	})
}
