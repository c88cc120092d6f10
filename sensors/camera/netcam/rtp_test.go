//go:build !lean

package netcam

import (
	"bytes"
	"slices"
	"testing"

	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"

	"tendril/sensors/video/feed"
)

func TestKeyframesComeWholeOrNotAtAll(t *testing.T) {
	sps, pps, newPPS := []byte{0x67, 1}, []byte{0x68, 1}, []byte{0x68, 2}
	slice := func(header byte) []byte { return append([]byte{header}, bytes.Repeat([]byte{7}, 1000)...) } // fills a packet
	key, delta := slice(0x65), slice(0x41)

	avc := &format.H264{PayloadTyp: 96, PacketizationMode: 1, SPS: sps, PPS: pps}
	video, err := findVideo(&description.Session{Medias: []*description.Media{{Formats: []format.Format{avc}}}})
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := avc.CreateEncoder()
	if err != nil {
		t.Fatal(err)
	}
	var got []feed.Frame
	receive := video.receiver(func(frame feed.Frame) {
		frame.Data = bytes.Clone(frame.Data)
		got = append(got, frame)
	})
	const lossy = 2
	for i, units := range [][][]byte{{key}, {delta}, lossy: {key, key, key}, {newPPS}, {key, key}} {
		packets, err := encoder.Encode(units)
		if err != nil {
			t.Fatal(err)
		}
		if i == lossy {
			packets = slices.Delete(packets, 1, 2)
		}
		for _, packet := range packets {
			packet.Timestamp = uint32(i)
			receive(packet)
		}
	}

	want := [][][]byte{{sps, pps, key}, {delta}, {newPPS}, {sps, newPPS, key, key}}
	if len(got) != len(want) {
		t.Fatalf("got %d frames; want %d", len(got), len(want))
	}
	for i, units := range want {
		annexB := bytes.Join(slices.Insert(units, 0, nil), []byte{0, 0, 0, 1})
		if !bytes.Equal(got[i].Data, annexB) || got[i].Delta != (len(units) == 1) || got[i].Asked.IsZero() {
			t.Errorf("frame %d has %d bytes, delta %v, asked at %v; want %d bytes", i, len(got[i].Data), got[i].Delta, got[i].Asked, len(annexB))
		}
	}
}
