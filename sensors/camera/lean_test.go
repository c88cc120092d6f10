//go:build lean

package camera_test

import (
	"strings"
	"testing"

	"tendril/nodeproto"
)

func TestLeanBuildSaysWhatItLeavesOut(t *testing.T) {
	if _, err := tryOpen(t, t.TempDir(), "source: rtsp://cam/live"); err == nil || !strings.Contains(err.Error(), "lean build") {
		t.Errorf("an RTSP source gave %v", err)
	}
	cam, path := fileCamera(t, "")
	write(t, path, []byte("GIF89a"))
	wantFailure(t, cam, nodeproto.CodeFailed, "lean build leaves out GIF")
}
