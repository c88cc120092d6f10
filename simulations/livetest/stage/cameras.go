package stage

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"tendril/internal/peers"
	"tendril/simulations/rig"
)

// FPS is the cameras' rate.
const FPS = 15

// MJPEG is a network camera that counts its clients.
type MJPEG struct {
	URL string
	// Open is how many are connected, and Opened how many ever were.
	Open, Opened atomic.Int32
}

// StartMJPEG starts a camera on loopback.
func StartMJPEG(t rig.T) *MJPEG {
	c := &MJPEG{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		c.Opened.Add(1)
		c.Open.Add(1)
		defer c.Open.Add(-1)
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=frame")
		film(t, func(now time.Time) error {
			file := stampJPEG(now)
			fmt.Fprintf(w, "--frame\r\nContent-Length: %d\r\n\r\n%s\r\n", len(file), file)
			return http.NewResponseController(w).Flush()
		})
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func film(t rig.T, send func(now time.Time) error) {
	for tick := time.Tick(time.Second / FPS); t.Context().Err() == nil && send(time.Now()) == nil; {
		<-tick
	}
}

// StartRTSP has ffmpeg publish H.264 in the High profile through MediaMTX, with a
// keyframe every so many frames, and returns its URL once it can be watched.
func StartRTSP(t rig.T, keyEvery int) string {
	t.Helper()
	address, config := rig.FreeAddress(), filepath.Join(t.TempDir(), "mediamtx.yml")
	rig.Write(t, config, fmt.Sprintf(
		"{rtspAddress: %q, rtspTransports: [tcp], rtmp: false, hls: false, webrtc: false, srt: false, paths: {clock: {}}}", address))
	server := rig.NewProcess(t, nil, find(t, "mediamtx"), config)
	server.Spawn()
	rig.Await(t, "MediaMTX to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})

	url := "rtsp://" + address + "/clock"
	encoder := exec.CommandContext(t.Context(), find(t, "ffmpeg"), strings.Fields(fmt.Sprintf(
		"-probesize 32 -f rawvideo -pix_fmt gray -s %dx%d -r %d -i pipe:0 -pix_fmt yuv420p -c:v libx264 -preset superfast -tune zerolatency "+
			"-profile:v high -g %d -sc_threshold 0 -flush_packets 1 -rtsp_transport tcp -f rtsp %s", Width, Height, FPS, keyEvery, url))...)
	lens, err := encoder.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, encoder.Start())
	t.Cleanup(func() { _ = encoder.Wait() }) // it was killed
	go film(t, func(now time.Time) error {
		_, err := lens.Write(stamp(now).Pix)
		return err
	})
	server.AwaitLog("is publishing")
	return url
}

func find(t rig.T, name string) string {
	t.Helper()
	path, err := peers.Find(name)
	rig.Check(t, err)
	return path
}
