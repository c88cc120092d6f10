package nodeproto_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"tendril/nodeproto"
)

func TestLiveFramesOnThePipe(t *testing.T) {
	const wire = "\x00\x00\x00\x10s{\"type\":\"ping\"}"
	var pipe bytes.Buffer
	if err := nodeproto.WriteLive(&pipe, nodeproto.LiveSignal{Type: "ping"}.Frame()); err != nil || pipe.String() != wire {
		t.Fatalf("wrote %q, %v", pipe.String(), err)
	}
	if frame, err := nodeproto.ReadLive(&pipe, 15); err != nil || string(frame) != wire[4:] {
		t.Errorf("read %q, %v", frame, err)
	}
	if _, err := nodeproto.ReadLive(strings.NewReader(wire), 14); !nodeproto.Is(err, nodeproto.CodeTooLarge) {
		t.Errorf("a frame over the limit gave %v", err)
	}
	if _, err := nodeproto.ReadLive(strings.NewReader(wire[:9]), 15); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("half a frame gave %v", err)
	}
}
