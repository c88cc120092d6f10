package client

import (
	"net/url"
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzRemote(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		r, err := ParseRemote(text)
		if err != nil {
			return
		}
		if u, err := url.Parse(r.Base + "/api"); err != nil || u.User != nil || u.RawQuery+u.Fragment != "" || r.Exposed && u.Scheme != "http" {
			t.Errorf("requests to %+v go to %v, %v", r, u, err)
		}
	}, "https://hub.example.com:8443/tendril/#00", "http://[::1]:1", "http://a@b", "http://localhost?")
}
