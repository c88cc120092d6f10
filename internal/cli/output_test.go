package cli

import "testing"

func TestCleanLeavesOnlyText(t *testing.T) {
	if got, want := Clean("安\tb\r\n\x1b[2K\u009b\u202erm"), "安\tb\n�[2K��rm"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
