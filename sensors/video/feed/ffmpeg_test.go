//go:build real

package feed

import (
	"errors"
	"os/exec"
	"testing"

	"tendril/internal/peers"
	"tendril/internal/picture"
)

func TestRealDamagedKeyframeIsAnError(t *testing.T) {
	for codec, muxer := range map[Codec]string{H264: "h264", H265: "hevc"} {
		whole, err := exec.CommandContext(t.Context(), peers.Program(t, "ffmpeg"),
			"-f", "lavfi", "-i", "testsrc2=s=640x360", "-frames:v", "1", "-f", muxer, "pipe:1").Output()
		if err != nil {
			t.Fatal(err)
		}
		if p, err := (Frame{Codec: codec, Data: whole}).Picture(t.Context(), 0, 0); err != nil || p.Width != 640 {
			t.Errorf("%s: a whole keyframe gave %d pixels across, %v", codec, p.Width, err)
		}
		for _, percent := range []int{5, 50} {
			cut := Frame{Codec: codec, Data: whole[:len(whole)*percent/100]}
			if _, err := cut.Picture(t.Context(), 0, 0); !errors.Is(err, picture.ErrCorrupt) {
				t.Errorf("%s: %d%% of a keyframe gave %v", codec, percent, err)
			}
		}
	}
}
