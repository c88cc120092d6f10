package reflex

import (
	"fmt"
	"slices"
	"strings"
)

// notAdopted lists what a reflex names that an adopter has yet to find.
type notAdopted []string

func (names notAdopted) Error() string {
	return fmt.Sprintf("it waits for %s, which is not adopted yet", strings.Join(slices.Compact(names), ", "))
}

// Rebind checks the reflexes again, after the adopted devices have changed.
func (r *Runner) Rebind() {
	r.editing.Lock()
	defer r.editing.Unlock()
	r.load()
}

// Bind returns x ready to run. What is adopted is not the owner's to control, so a
// reflex that names any of it is checked only now, and cannot fail the start.
func (r *Runner) Bind(x *Reflex) (*Reflex, error) {
	if !x.unbound {
		return x, nil
	}
	return compile(x.rule.Spec(), r.Devices.Extend(r.Manifest), r.Devices)
}
