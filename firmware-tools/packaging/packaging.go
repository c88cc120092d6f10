// Package packaging installs a node as a systemd service. The scripts beside it make the
// archives and the Debian packages, from the same units.
package packaging

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"

	"tendril/internal/disk"
)

var (
	//go:embed tendril-edge.service
	unit string
	//go:embed tendril-edge.sysusers
	sysusers string
	//go:embed tendril-edge.rules
	udevRules string
)

// Service is how a node is run.
type Service struct{ Program, User, Home string }

// Packaged is the service of the Debian package.
var Packaged = Service{Program: "/usr/bin/tendril-edge", User: "tendril-edge", Home: "/var/lib/tendril-edge/.tendril-edge"}

// Unit is the packaged unit, for this program, user and home.
func (s Service) Unit() (string, error) {
	for _, word := range []string{s.Program, s.User, s.Home} {
		if strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'\%$`, r) }) {
			return "", fmt.Errorf("%q cannot go in a unit, as it has a space, a quote, a backslash, %% or $", word)
		}
	}
	for _, protected := range []string{"/usr", "/boot", "/efi", "/etc"} {
		if disk.Within(s.Home, protected) {
			return "", fmt.Errorf("the service cannot write under %s, so %s cannot be its home: move that, as to /var/lib", protected, s.Home)
		}
	}
	return strings.NewReplacer(
		Packaged.Program, s.Program, "User="+Packaged.User, "User="+s.User, Packaged.Home, filepath.ToSlash(s.Home),
	).Replace(unit), nil
}
