package heartbeat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAChecklistIsReadHoweverItWasSaved(t *testing.T) {
	for text, empty := range map[string]bool{"# Checks\r\n\r\n- [ ]\r\n": true, "# Checks\r\n- [ ] 冰箱\r\n": false, "#1 is the freezer": false} {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\uFEFF" + text, wide, strings.ReplaceAll(text, "\n", "")} {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, File), []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := Read(dir); err != nil || got != strings.ReplaceAll(text, "\r", "") || (Prompt(got) == "") != empty {
				t.Errorf("%q was read as %q, %v, with the prompt %q", saved, got, err, Prompt(got))
			}
		}
	}
}

func TestFinding(t *testing.T) {
	long := strings.Repeat("冷", maxAside+1)
	for reply, want := range map[string]string{
		"HEARTBEAT_OK": "", "**HEARTBEAT_OK** All is cold.": "", "Fine.\nHEARTBEAT_OK.": "", "HEARTBEAT_OK " + long: long,
		"Not HEARTBEAT_OK: it is warm.": "Not HEARTBEAT_OK: it is warm.",
	} {
		if got := Finding(reply); got != want {
			t.Errorf("%q gave %q", reply, got)
		}
	}
}
