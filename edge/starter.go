package edge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const starter = `# This file is the last word on what this node offers and allows. What it does not
# list does not exist. Saving it reloads a running node; "tendril-edge check" tests it.
labels: []
devices:
  - {id: system, driver: system, every: 10s, about: "this machine's processor, memory and disk"}
%s#guard:
#  rules:                 # the first match wins
#    - {command: system.run, argv: [/usr/bin/uptime], tier: low}
#    - {command: system.run, tier: deny}
`

// WriteStarter writes a first config, unless there is one. Of what it finds only
// thermometers are offered. The rest is commented out, for the owner to choose.
func WriteStarter(home string) error {
	var found strings.Builder
	for _, hardware := range Discover() {
		if !hardware.Passive {
			found.WriteString("#")
		}
		found.WriteString("  - " + hardware.Entry + "\n")
	}
	f, err := os.OpenFile(filepath.Join(home, ConfigFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, starter, &found)
	return errors.Join(err, f.Close())
}
