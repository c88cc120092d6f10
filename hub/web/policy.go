package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Policy is a Content Security Policy: each directive with its sources.
type Policy map[string]string

// Strict returns the dashboard's policy, which a page with other needs may change.
// It allows nothing inline, nothing from other hosts, and no turning of text into markup.
func Strict() Policy {
	return Policy{
		"default-src":               "'none'",
		"script-src":                "'self'",
		"style-src":                 "'self'",
		"img-src":                   "'self' blob:",
		"media-src":                 "'self' blob:",
		"connect-src":               "'self'",
		"manifest-src":              "'self'",
		"base-uri":                  "'none'",
		"form-action":               "'none'",
		"frame-ancestors":           "'none'",
		"require-trusted-types-for": "'script'",
		"trusted-types":             "'none'",
	}
}

func (p Policy) String() string {
	var directives []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		directives = append(directives, name+" "+p[name])
	}
	return strings.Join(directives, "; ")
}

// Secure sets the headers that every page and asset is served with.
func Secure(header http.Header, policy Policy) {
	header.Set("Content-Security-Policy", policy.String())
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}
