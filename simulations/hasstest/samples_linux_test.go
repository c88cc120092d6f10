//go:build real

package hasstest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"tendril/simulations/rig"
)

type sample struct {
	ConfigTopic  string          `json:"config_topic"`
	Config       json.RawMessage `json:"config"`
	StateTopic   string          `json:"state_topic"`
	StatePayload string          `json:"state_payload"`
	Expected     *string         `json:"expected_value"`
}

// TestRealSamples runs our own sample, and other people's if they lie beside the
// checkout. They go one at a time, since some share their topics.
func TestRealSamples(t *testing.T) {
	h := newHouse(t, "")
	h.start("", adopter)
	own, _ := filepath.Glob("testdata/*.json")
	others, _ := filepath.Glob("../../../shared/data/ha-discovery/*.json")
	for i, file := range append(own, others...) {
		var s sample
		rig.Check(t, json.Unmarshal([]byte(rig.Read(file)), &s))
		h.retain(s.ConfigTopic, strings.TrimPrefix(string(s.Config), "null"))
		if s.StateTopic != "" {
			h.retain(s.StateTopic, s.StatePayload)
		}
		// Once this later entity has its value, the sample has had its turn.
		h.announce("sensor/zz", fmt.Sprintf(`{"name":"zz","stat_t":"zz/%d"}`, i))
		h.retain(fmt.Sprint("zz/", i), fmt.Sprint("turn ", i))
		h.awaitValue("home.zz", fmt.Sprint("turn ", i))

		var states []any
		rig.Await(t, fmt.Sprint(file, " to give its value"), func() bool {
			states = nil
			for id, value := range h.readings() {
				if value != nil && id != "home.zz" && strings.Count(id, ".") == 1 {
					states = append(states, value)
				}
			}
			return s.Expected == nil && len(states) == 0 || s.Expected != nil && len(states) == 1 && same(states[0], *s.Expected)
		})
		t.Logf("%s gives %v", filepath.Base(file), states)
		if h.retain(s.ConfigTopic, ""); s.StateTopic != "" {
			h.retain(s.StateTopic, "")
		}
	}
}

func same(value any, expected string) bool {
	n, err := strconv.ParseFloat(expected, 64)
	return value == expected || err == nil && value == n || value == true && expected == "on" || value == false && expected == "off"
}
