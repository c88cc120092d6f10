package micropython_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"tendril/firmware-tools/micropython"
	"tendril/internal/config"
	"tendril/nodeproto/flashproto"
)

func pack(t *testing.T, text string) (flashproto.Bundle, error) {
	t.Helper()
	file, err := config.Parse("shed.yaml", []byte(text), config.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return micropython.Pack("shed", file)
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	const pwm = "{id: a, driver: pwm, pin: 0, writable: true}, {id: b, driver: pwm, writable: true, "
	for _, c := range [][3]string{
		{"uno", "", "must be esp32 or pico-w"},
		{"pico-w", "{id: a, driver: gpio, pin: 25}", "needs pin 25 itself"},
		{"esp32", "{id: a, driver: gpio, pin: 6}", "needs pin 6 itself"},
		{"esp32", "{id: a, driver: gpio, pin: 14, writable: true}", "pin 14"},
		{"esp32", "{id: a, driver: adc, pin: 25}", "pin 25"},
		{"esp32", "{id: a, driver: gpio, pin: 34, pull: up}", "no pull resistors"},
		{"pico-w", "{id: a, driver: gpio}", "a pin is needed"},
		{"pico-w", "{id: a, driver: gpio, pin: 1}, {id: b, driver: gpio, pin: 1}", "a already has pin 1"},
		{"pico-w", "{id: a, driver: gpio, pin: 1}, {id: a, driver: gpio, pin: 2}", "used twice"},
		{"pico-w", pwm + "pin: 16}", "share a PWM slice"},
		{"pico-w", pwm + "pin: 1, frequency: 50}", "share a PWM slice"},
		{"pico-w", "{id: a, driver: gpio, pin: 1, maxOn: 1s}", "need writable"},
		{"pico-w", "{id: a, driver: gpio, pin: 1, writable: true, maxOn: 1us}", "1ms at least"},
		{"pico-w", "{id: a, driver: gpio, pin: 1, writable: true, safe: 0.5}", "safe is on or off"},
		{"pico-w", "{id: a, driver: gpio, pin: 1, writable: true, neverWith: [b]}", "not another output"},
		{"pico-w", "{id: a, driver: gpio, pin: 1, writable: true, maxOff: 1s}", "maxOff"},
		{"pico-w", "{id: a, driver: dht22, pin: 1, every: 1s}", "2s for a dht22"},
		{"pico-w", "{id: a, driver: camera, pin: 1}", "unknown driver"},
	} {
		_, err := pack(t, fmt.Sprintf("board: %s\ndevices: [%s]", c[0], c[1]))
		if err == nil || !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), "shed.yaml") {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestARuleThatMatchesNothingIsRefused(t *testing.T) {
	for rule, want := range map[string]string{
		"device: opner":      `shed.yaml:3: guard.rules[0].device: no device matches "opner"`,
		"command: ouput.set": `did you mean "output.set"`,
		"kind: lock":         "no kind matches",
	} {
		_, err := pack(t, "board: pico-w\ndevices: [{id: opener, driver: gpio, pin: 14, writable: true}]\nguard: {rules: [{"+rule+", tier: deny}]}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", rule, err)
		}
	}
}

func TestABundleHoldsTheCompiledRulesAndNoPassword(t *testing.T) {
	bundle, err := pack(t, `
board: esp32
wifi: {ssid: shed, password: correct horse}
devices:
  - {id: up, driver: gpio, pin: 18, writable: true, neverWith: [down], maxOn: 1m}
  - {id: down, driver: gpio, pin: 19, writable: true}
guard:
  rules: [{command: output.set, device: "u*", tier: high}]`)
	if err != nil {
		t.Fatal(err)
	}
	var compiled struct {
		Devices []struct {
			Tiers     map[string]string
			NeverWith []string
			MaxOn     int
		}
	}
	if err := json.Unmarshal([]byte(bundle.Files["tendril/config.json"]), &compiled); err != nil {
		t.Fatal(err)
	}
	const want = "[{map[output.set:high sensor.read:low] [down] 60000} {map[output.set:medium sensor.read:low] [up] 0}]"
	if got := fmt.Sprint(compiled.Devices); got != want {
		t.Errorf("got %s", got)
	}
	if bundle.Files["main.py"] == "" || bundle.Files["tendril/__init__.py"] == "" || strings.Contains(fmt.Sprint(bundle), "correct horse") {
		t.Error("the bundle should hold the code, and not the password")
	}
}
