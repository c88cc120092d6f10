package enrol

import (
	"fmt"
	"strings"
	"testing"
)

func TestABoardGetsTheAddressesThatItCanUse(t *testing.T) {
	for invited, want := range map[string]string{
		"127.0.0.1:8883 192.0.2.1:8883 [2001:db8::1]:8883 hub:8883": "[map[host:192.0.2.1 port:8883]]",
		"127.0.0.1:8883 hub:8883":                                   "[map[host:127.0.0.1 port:8883] map[host:hub port:8883]]",
	} {
		if got := fmt.Sprint(hubs(strings.Fields(invited))); got != want {
			t.Errorf("%s: got %s, want %s", invited, got, want)
		}
	}
}
