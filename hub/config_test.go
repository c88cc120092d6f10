package hub

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsForChatChannelsAreRefusedPlainly(t *testing.T) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, ConfigFile), []byte("owners: [\"telegram:1\"]\nbindings:\n  - {agent: main}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := loadSettings(home)
	if err == nil || strings.Count(err.Error(), "not supported yet") != 2 || !strings.Contains(err.Error(), ":2: bindings") || strings.Contains(err.Error(), "unknown") {
		t.Errorf("error = %v", err)
	}
}
