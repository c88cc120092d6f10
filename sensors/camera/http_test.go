package camera_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icholy/digest"

	"tendril/internal/picture"
	"tendril/nodeproto"
)

// serve returns a URL with a secret in each place where cameras take one.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "//", "//admin:s3cret%401@", 1) + "/s3cret-path?channel=1&token=s3cret-token"
}

func TestSnapshotURLIsFetchedOncePerSnap(t *testing.T) {
	var requests atomic.Int32
	files := [][]byte{stripes(red), stripes(green), stripes(blue)}
	cam := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(files[(requests.Add(1)-1)%3]) }))
	for i, want := range files {
		if _, got := snap(t, cam, "{}"); !bytes.Equal(got, want) {
			t.Errorf("snap %d is not the camera's picture %d", i, i)
		}
	}
	if requests.Load() != 3 {
		t.Errorf("three snaps made %d requests", requests.Load())
	}
}

func TestHTTPLogin(t *testing.T) {
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	for challenge, accepts := range map[string]func(*testing.T, *http.Request) bool{
		`Basic realm="cam"`: func(_ *testing.T, r *http.Request) bool {
			user, password, _ := r.BasicAuth()
			return user == "admin" && password == "s3cret@1"
		},
		`Digest realm="cam", nonce="n1", qop="auth"`: func(t *testing.T, r *http.Request) bool {
			if _, _, sent := r.BasicAuth(); sent {
				t.Error("the password was sent in the clear")
			}
			c, err := digest.ParseCredentials(r.Header.Get("Authorization"))
			return err == nil && c.Response ==
				hash(hash("admin", "cam", "s3cret@1"), "n1", fmt.Sprintf("%08x", c.Nc), c.Cnonce, "auth", hash("GET", r.RequestURI))
		},
	} {
		t.Run(strings.Fields(challenge)[0], func(t *testing.T) {
			var challenges atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !accepts(t, r) {
					challenges.Add(1)
					w.Header().Set("WWW-Authenticate", challenge)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				_, _ = w.Write(stripes(green))
			})
			cam := open(t, url)
			snap(t, cam, "{}")
			snap(t, cam, "{}")
			if challenges.Load() != 1 {
				t.Errorf("two snaps met %d challenges", challenges.Load())
			}
			wantFailure(t, open(t, strings.Replace(url, "%401", "2", 1)), nodeproto.CodeUnavailable, "wrong password")
			wantFailure(t, open(t, strings.Replace(url, "admin:s3cret%401@", "", 1)), nodeproto.CodeUnavailable, "wants a user name")
		})
	}
}

func TestHTTPFailuresNameTheCauseAndNoSecret(t *testing.T) {
	redirect := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", strings.Replace(to, "HOST", strings.Replace(r.Host, "127.0.0.1", "localhost", 1), 1)+r.RequestURI)
			w.WriteHeader(http.StatusFound)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"nothing at that path": http.NotFound,
		"status 500": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.RequestURI, http.StatusInternalServerError)
		},
		"a web page":         func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Please log in</html>") },
		"too many redirects": redirect(""),
		"another host":       redirect("http://HOST"),
		"Location header":    redirect("http://%zz"),
		"closed the connection": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100000")
			_, _ = w.Write(stripes(red))
		},
	} {
		t.Run(want, func(t *testing.T) { wantFailure(t, open(t, serve(t, handler)), nodeproto.CodeUnavailable, want) })
	}

	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 2*picture.MaxBytes)) })
	wantFailure(t, open(t, endless), nodeproto.CodeTooLarge, "32 MiB")

	gone := httptest.NewServer(nil)
	gone.Close()
	wantFailure(t, open(t, gone.URL+"/?token=s3cret"), nodeproto.CodeUnavailable, "refused")
}

func TestHTTPSWithACamerasOwnCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(stripes(red)) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	fingerprint := fmt.Sprintf("fingerprint: %x", sha256.Sum256(server.Certificate().Raw))

	wantFailure(t, open(t, server.URL), nodeproto.CodeUnavailable, fingerprint)
	wantFailure(t, open(t, server.URL, "fingerprint: "+strings.Repeat("ab", 32)), nodeproto.CodeUnavailable, "not the configured one")
	wantProbe(t, open(t, server.URL, fingerprint), "320x240 image")
}

func TestASnapOfAHungCameraCanBeStopped(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cam := open(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	if _, err := trySnap(ctx, cam, "{}"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMJPEGStream(t *testing.T) {
	for name, c := range map[string]struct {
		declared, part string
	}{
		"standard":         {"frame", "--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"},
		"no length":        {"frame", "--frame\r\nContent-Type: image/jpeg\r\n\r\n%[2]s\r\n"},
		"dashes declared":  {"--frame", "--frame\r\nContent-Length: %d\r\n\r\n%s\r\n"},
		"blank line first": {"frame", "\r\n--frame\r\nContent-Length: %d\r\n\r\n%s"},
	} {
		t.Run(name, func(t *testing.T) {
			var connections atomic.Int32
			cam := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				connections.Add(1)
				w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary="+c.declared)
				// The first frame is damaged, as is common when a camera starts.
				whole := stripes(red, blue)
				for file, tick := whole[:1000], time.Tick(5*time.Millisecond); r.Context().Err() == nil; file = whole {
					fmt.Fprintf(w, c.part, len(file), file)
					w.(http.Flusher).Flush()
					<-tick
				}
			}))
			if _, file := snap(t, cam, "{}"); !bytes.Equal(file, stripes(red, blue)) {
				t.Error("the frame was changed")
			}
			wantProbe(t, cam, "320x240 MJPEG")
			if connections.Load() != 1 {
				t.Errorf("two pictures took %d connections", connections.Load())
			}
		})
	}
}
