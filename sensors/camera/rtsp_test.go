//go:build real && !lean

package camera_test

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"image"
	"image/color"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tendril/internal/peers"
	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/sensorstest"
	"tendril/sensors/video/videotest"
)

// scene is ffmpeg's description of a picture with a colour in each quarter.
const scene = "color=red:s=640x360:r=10,drawbox=320:0:320:180:lime:fill,drawbox=0:180:320:180:blue:fill,drawbox=320:180:320:180:white:fill"

var encoders = map[string][]string{
	"H.264": {"-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-slices", "3"},
	"H.265": {"-c:v", "libx265", "-preset", "ultrafast", "-tune", "zerolatency", "-x265-params", "log-level=none"},
	"MJPEG": {"-c:v", "mjpeg", "-huffman", "default", "-force_duplicated_matrix", "1", "-pix_fmt", "yuvj420p"},
}

// rtspServer is MediaMTX on loopback. Anyone may publish; reading needs a password.
type rtspServer struct {
	dir, plain, secure, fingerprint string
}

func newRTSPServer(t *testing.T) *rtspServer {
	s := &rtspServer{dir: t.TempDir(), plain: freeAddress(t), secure: freeAddress(t)}
	lender := httptest.NewTLSServer(nil) // for its self-signed certificate
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	s.fingerprint = fmt.Sprintf("%x", sha256.Sum256(certificate.Certificate[0]))
	write(t, filepath.Join(s.dir, "server.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	write(t, filepath.Join(s.dir, "server.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	write(t, filepath.Join(s.dir, "mediamtx.yml"), fmt.Appendf(nil, `
logLevel: error
rtspAddress: %s
rtspsAddress: %s
rtspEncryption: optional
rtspTransports: [tcp]
rtspAuthMethods: [digest]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {user: any, permissions: [{action: publish}]}
  - {user: viewer, pass: "s3cret@1", permissions: [{action: read}]}
paths:
  all_others:
`, s.plain, s.secure))
	return s
}

func (s *rtspServer) start(t *testing.T) (stop func()) {
	stop = background(t, s.dir, peers.Program(t, "mediamtx"))
	eventually(t, "MediaMTX to listen", func() error {
		conn, err := net.Dial("tcp", s.secure)
		if err == nil {
			conn.Close()
		}
		return err
	})
	return stop
}

func (s *rtspServer) url(path string) string {
	return "rtsp://viewer:s3cret%401@" + s.plain + "/" + path
}

// publish streams a picture, and returns once it can be watched.
func (s *rtspServer) publish(t *testing.T, path, picture string, encoder ...string) {
	args := append([]string{"-loglevel", "fatal", "-re", "-f", "lavfi", "-i", picture, "-g", "5"}, encoder...)
	background(t, s.dir, peers.Program(t, "ffmpeg"), append(args, "-rtsp_transport", "tcp", "-f", "rtsp", "rtsp://"+s.plain+"/"+path)...)
	cam := open(t, s.url(path))
	defer cam.Close()
	eventually(t, "the stream to start", func() error {
		if _, err := cam.(sensors.Prober).Probe(t.Context()); err != nil && strings.Contains(err.Error(), "(404)") {
			return err
		}
		return nil
	})
}

func TestRealRTSPCodecs(t *testing.T) {
	server := newRTSPServer(t)
	server.start(t)
	for codec, encoder := range encoders {
		t.Run(codec, func(t *testing.T) {
			server.publish(t, codec, scene, encoder...)
			cam := open(t, server.url(codec))
			wantProbe(t, cam, "640x360 "+codec)
			wantScene(t, cam)

			reply, err := cam.(sensors.Commander).Commands()[1].Run(t.Context(), sensorstest.Request(t, nodeproto.ClipArgs{DurationMs: 1000}))
			must(t, err)
			movie := videotest.Play(t, reply.Media)
			if movie.Codec != "h264" || len(movie.Frames) < 2 || movie.Seconds > 1.5 {
				t.Errorf("a clip of one second is %v s of %s", movie.Seconds, movie.Codec)
			}
			for _, frame := range movie.Frames {
				wantQuarters(t, frame)
			}
		})
	}
	t.Run("HD colours", func(t *testing.T) {
		server.publish(t, "hd", scene+",scale=out_color_matrix=bt709", append(encoders["H.264"], "-colorspace", "bt709")...)
		wantScene(t, open(t, server.url("hd")))
	})
	t.Run("sound only", func(t *testing.T) {
		server.publish(t, "sound", "sine", "-c:a", "pcm_mulaw", "-ar", "8000")
		wantFailure(t, open(t, server.url("sound")), nodeproto.CodeUnavailable, "no H.264, H.265 or MJPEG video, only audio (PCMU/8000)")
	})
}

func TestRealRTSPAccess(t *testing.T) {
	server := newRTSPServer(t)
	server.start(t)
	server.publish(t, "door", scene, encoders["H.264"]...)

	wantFailure(t, open(t, "rtsp://viewer:wrong-s3cret@"+server.plain+"/door"), nodeproto.CodeUnavailable, "wrong password")
	wantFailure(t, open(t, "rtsp://"+server.plain+"/door"), nodeproto.CodeUnavailable, "wants a user name and password")
	wantFailure(t, open(t, server.url("s3cret?token=s3cret")), nodeproto.CodeUnavailable, "nothing at that path")

	secure := "rtsps://viewer:s3cret%401@" + server.secure + "/door"
	wantFailure(t, open(t, secure), nodeproto.CodeUnavailable, "set fingerprint: "+server.fingerprint)
	wantScene(t, open(t, secure, "fingerprint: "+server.fingerprint))

	// A stand-in on the PATH notes what ffmpeg is told, and runs it.
	cam, bin := open(t, server.url("door")), t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n{ echo \"$@\"; export -p; } >%q\nexec %q \"$@\"\n", filepath.Join(bin, "told"), peers.Program(t, "ffmpeg"))
	t.Setenv("PATH", bin)
	t.Setenv("CAMERA_PASSWORD", "s3cret")
	wantFailure(t, cam, nodeproto.CodeUnavailable, "ffmpeg is needed to decode H.264")
	must(t, os.WriteFile(filepath.Join(bin, "ffmpeg"), []byte(script), 0o700))
	wantScene(t, cam)
	told, err := os.ReadFile(filepath.Join(bin, "told"))
	if err != nil || strings.Contains(string(told), "s3cret") || strings.Contains(string(told), server.plain) {
		t.Errorf("ffmpeg was told %s (%v)", told, err)
	}
}

func TestRealRTSPOutage(t *testing.T) {
	server := newRTSPServer(t)
	stop := server.start(t)
	server.publish(t, "yard", "testsrc2=s=320x180:r=10", encoders["H.264"]...)
	cam := open(t, server.url("yard"), "motion: true")
	w := watch(t, cam)
	w.wantEvent(t, "motion")

	stop()
	w.wantEvent(t, "still: unavailable")
	wantFailure(t, cam, nodeproto.CodeUnavailable, "connection refused")

	server.start(t)
	server.publish(t, "yard", scene, encoders["H.264"]...)
	wantScene(t, cam)
}

func wantScene(t *testing.T, cam sensors.Device) {
	t.Helper()
	img, _ := snap(t, cam, "{}")
	wantQuarters(t, img)
}

func wantQuarters(t *testing.T, img image.Image) {
	t.Helper()
	wantColor(t, img, 0.25, 0.25, red)
	wantColor(t, img, 0.75, 0.25, green)
	wantColor(t, img, 0.25, 0.75, blue)
	wantColor(t, img, 0.75, 0.75, color.RGBA{255, 255, 255, 255})
}

// background runs a program until stop is called or the test ends.
func background(t *testing.T, dir, program string, args ...string) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.Output(), t.Output()
	must(t, cmd.Start())
	stop = func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}
	t.Cleanup(stop)
	return stop
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
