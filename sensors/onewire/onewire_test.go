package onewire_test

import (
	"testing"

	"tendril/sensors"
	"tendril/sensors/board"
	"tendril/sensors/board/boardtest"
	"tendril/sensors/onewire"
	"tendril/sensors/sensorstest"
)

func TestOnlyASoundAnswerIsAReading(t *testing.T) {
	root := boardtest.Root(t, nil)
	sensor := sensorstest.Open[sensors.Sensor](t, onewire.Opener(root), t.TempDir(), "serial: 28-0316a2794bff")
	answer := func(memory, verdict, milli string) {
		text := memory + " : crc=" + memory[24:] + " " + verdict + "\n" + memory + " t=" + milli
		boardtest.Plug(t, root, boardtest.Files{"sys/bus/w1/devices/28-0316a2794bff/w1_slave": text})
	}
	boardtest.Fails(t, sensor, "not on the bus")
	for _, bad := range []struct{ memory, verdict, milli, words string }{
		{"50 05 4b 46 7f ff 0c 10 1c", "YES", "85000", "power-on"},
		{"72 01 4b 46 7f ff 0e 10 ff", "NO", "23125", "CRC"},
		{"00 00 00 00 00 00 00 00 00", "YES", "0", "held low"},
		{"ff 07 4b 46 7f ff 01 10 2f", "YES", "127937", "no temperature"},
		{"72 01 4b 46 7f ff 0e 10 57", "YES", "", "no temperature"},
		{"72 01 4b 46 7f ff 0e 10 57", "MAYBE", "23125", "no sense"},
	} {
		answer(bad.memory, bad.verdict, bad.milli)
		boardtest.Fails(t, sensor, bad.words)
	}
	answer("5e ff 4b 46 7f ff 02 10 b6", "YES", "-10125")
	boardtest.Reads(t, sensor, sensors.Values{"value": -10.125})
	answer("00 00 4b 46 7f ff 10 10 69", "YES", "0")
	boardtest.Reads(t, sensor, sensors.Values{"value": 0.0})
}

func TestBadOptions(t *testing.T) {
	boardtest.Refuses(t, onewire.Opener(board.Root), map[string]string{"{}": "serial must be", "serial: ../28-0316a2794bff": "serial must be"})
}
