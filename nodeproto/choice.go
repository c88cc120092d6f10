package nodeproto

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Choose returns the place in choices of the one that value names. Case matters
// only where it tells two apart.
func Choose(choices []string, value any) (int, error) {
	text := fmt.Sprint(value)
	i := slices.Index(choices, text)
	if i < 0 {
		i = slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	}
	if i < 0 {
		return 0, Refuse(CodeBadArgs, "the value %.80q is not one of %.600s", text, brief(choices))
	}
	return i, nil
}

// check is [Spec.Check], except that an output with choices takes one of them for its value.
func (m *Manifest) check(offer Offer, args Args) (Args, error) {
	if offer.Name != OutputSet.Name || args["value"] == nil {
		return offer.Check(args)
	}
	id, _ := offer.choose(args) // a mistake here is reported once the arguments are sound
	choices := m.Device(id).Choices
	if len(choices) == 0 {
		return offer.Check(args)
	}
	i, err := Choose(choices, args["value"])
	if err != nil {
		return nil, err
	}
	args = maps.Clone(args)
	args["value"] = i
	if args, err = offer.Check(args); err == nil {
		args["value"] = choices[i]
	}
	return args, err
}
