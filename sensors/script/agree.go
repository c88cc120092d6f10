package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// loading holds the commands of configs that are being loaded. A node opens all
// its devices before it asks any for its commands, so these never include those
// of the config that a reload replaces.
var loading roster

type roster struct {
	mu       sync.Mutex
	commands []*command
}

// add refuses a namesake with another spec. A node offers one spec for a name, so
// the second device would run under the tier and schema of the first.
func (r *roster) add(c *command) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.commands {
		if other.home != c.home || other.Name != c.Name {
			continue
		}
		theirs, _ := json.Marshal(other.spec) // made of JSON and strings
		if ours, _ := json.Marshal(c.spec); !bytes.Equal(ours, theirs) {
			return fmt.Errorf("%s offers %s too, so both need the same summary, tier, changes, args and timeout", other.id, c.Name)
		}
	}
	r.commands = append(r.commands, c)
	return nil
}

func (r *roster) remove(c *command) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = slices.DeleteFunc(r.commands, func(other *command) bool { return other == c })
}
