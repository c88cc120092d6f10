//go:build unix

package packaging

import (
	"strings"
	"testing"
)

func TestAUnitRunsTheNodeAsItsOwner(t *testing.T) {
	text, err := Service{Program: localProgram, User: "pi", Home: "/home/pi/node"}.Unit()
	for _, line := range []string{"ExecStart=" + localProgram + " run", "User=pi", "Environment=TENDRIL_EDGE_HOME=/home/pi/node", "ConditionPathExists=|/home/pi/node/hub.json"} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("%s is not in %s, %v", line, text, err)
		}
	}
}

func TestAHomeThatTheServiceCouldNotUseIsRefused(t *testing.T) {
	for home, want := range map[string]string{"/etc/tendril": "cannot write under /etc", "/usr/local/node": "cannot write under /usr", "/srv/my node": "a space"} {
		if _, err := (Service{Program: localProgram, User: "pi", Home: home}).Unit(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", home, err)
		}
	}
}
