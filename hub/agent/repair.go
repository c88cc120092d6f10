package agent

import (
	"maps"
	"slices"
	"strings"

	"tendril/nodeproto"
)

// wrappers are the keys under which models put arguments that belong one level up.
var wrappers = []string{"arguments", "parameters", "params", "args", "input"}

// repair undoes two slips of small models: wrapping a call's arguments in another
// object, and putting what belongs in a tool's "args" beside it. What could mean
// two things is left as it is, for the check to refuse.
func repair(spec *nodeproto.Spec, given nodeproto.Args) nodeproto.Args {
	params := spec.Params()
	declared := func(key string) bool {
		return slices.ContainsFunc(params, func(p nodeproto.Param) bool { return strings.EqualFold(p.Name, key) })
	}
	for _, key := range wrappers {
		inner, isObject := given[key].(map[string]any)
		if isObject && len(given) == 1 && (!declared(key) || params[0].Required && params[0].Name != key) {
			given = inner
		}
	}
	nested, isObject := given["args"].(map[string]any)
	if !declared("args") || !isObject && given["args"] != nil {
		return given
	}
	repaired, args := nodeproto.Args{}, map[string]any{}
	maps.Copy(args, nested)
	for key, value := range given {
		if declared(key) {
			repaired[key] = value
			continue
		}
		strays, wrapped := value.(map[string]any)
		if !wrapped || !slices.Contains(wrappers, key) {
			strays = map[string]any{key: value}
		}
		before := len(args)
		if maps.Copy(args, strays); len(args) < before+len(strays) {
			return given
		}
	}
	if len(args) > 0 {
		repaired["args"] = args
	}
	return repaired
}
