package nodeproto_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"tendril/nodeproto"
)

func TestLargeManifestFitsAPacket(t *testing.T) {
	var m nodeproto.Manifest
	for i := range 5000 {
		m.Devices = append(m.Devices, nodeproto.Device{ID: fmt.Sprint("home.meter_", i), Driver: "hass", Via: "home", About: fmt.Sprint("Meter ", i)})
	}
	packed, err := m.Pack()
	if err == nil {
		_, err = nodeproto.Encode(nodeproto.Hello{Manifest: packed})
	}
	if err != nil || packed.Unpack() != nil || !reflect.DeepEqual(packed, m) {
		t.Errorf("it did not survive packing: %v", err)
	}

	m.Software = strings.Repeat("x", nodeproto.MaxManifest)
	if packed, err = m.Pack(); !nodeproto.Is(err, nodeproto.CodeTooLarge) || packed.Unpack() == nil {
		t.Errorf("one over the limit gave %v, or was unpacked", err)
	}
}
