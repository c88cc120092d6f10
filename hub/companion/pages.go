package companion

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"tendril/hub/web"
)

var (
	//go:embed static
	embedded embed.FS
	//go:embed frame/host.js
	hostScript string
	//go:embed frame/guest.js
	guestScript string
)

// framePolicy lets the canvas do anything inline, and load nothing. The canvas inherits
// it from the frame around it, whose lack of a frame-src also keeps it from navigating.
var framePolicy = web.Policy{
	"sandbox":         "allow-scripts",
	"default-src":     "'none'",
	"script-src":      "'unsafe-inline' 'unsafe-eval'",
	"style-src":       "'unsafe-inline'",
	"img-src":         "data: blob:",
	"media-src":       "data: blob:",
	"font-src":        "data:",
	"base-uri":        "'none'",
	"form-action":     "'none'",
	"frame-ancestors": "'self'",
}

// framePage has its scripts inline, since leave to fetch them would pass to the canvas.
const framePage = `<!doctype html>
<html lang="en">
<title>Canvas</title>
<style>html, body, iframe { display: block; width: 100%%; height: 100%%; margin: 0; border: 0 }</style>
<script type="text/plain" id="guest">%s</script>
<script>%s</script>
`

func mountPages(mux *http.ServeMux) {
	policy := web.Strict()
	policy["frame-src"], policy["worker-src"], policy["trusted-types"] = "'self'", "'self'", "worker"
	static, _ := fs.Sub(embedded, "static") // the name is valid
	mux.Handle("GET "+Path, http.StripPrefix(strings.TrimSuffix(Path, "/"), web.Files(static, policy)))
	mux.HandleFunc("GET "+Path+"frame", serveFrame)
}

func serveFrame(w http.ResponseWriter, _ *http.Request) {
	web.Secure(w.Header(), framePolicy)
	// These close what a content security policy leaves open: WebRTC and looking up names.
	w.Header().Set("Connection-Allowlist", "()")
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	fmt.Fprintf(w, framePage, guestScript, hostScript)
}
