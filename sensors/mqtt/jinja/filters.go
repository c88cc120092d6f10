package jinja

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync"

	"tendril/internal/mqttlink"
)

// operations has every filter by its name, and likewise every ".method",
// "function()" and "is test".
var operations = sync.OnceValue(func() map[string]operation {
	all := map[string]operation{"to_json": toJSON, "tojson": toJSON, "from_json": fromJSON}
	for _, group := range []map[string]operation{numberFilters(), textFilters(), patternFilters(), timeFilters(), listFilters(), collectionFunctions()} {
		maps.Copy(all, group)
	}
	for name, op := range all {
		all[name] = op.weighed
	}
	// The rest take what is undefined, or touch only a little of what they are given.
	all["default"], all["d"], all["iif"], all[".get"] = orElse, orElse, iif, get
	all["is_defined"] = func(c call) (any, error) { return c.in, c.need(c.in) }
	all["attr"] = func(c call) (any, error) { return c.item(c.in, c.First()) }
	// These fail only when they are reached: templates fall back on them to keep a value.
	for _, name := range []string{"states", "is_state", "state_attr"} {
		all[name+"()"] = func(call) (any, error) { return nil, fmt.Errorf("there is no function %q", name) }
	}
	for name, test := range tests() {
		all["is "+name] = test
	}
	all["contains"] = all["is contains"]
	return all
})

func orElse(c call) (any, error) {
	if falsy := c.arg(1, "boolean"); !isUndefined(c.in) && (falsy == nil || !falsy.isTrue() || c.in.isTrue()) {
		return c.in, nil
	} else if fallback := c.arg(0, "default_value"); fallback != nil {
		return fallback, nil
	}
	return "", nil
}

func iif(c call) (any, error) {
	chosen := c.arg(1, "if_false")
	if none := c.arg(2, "if_none"); c.in.isNil() && none != nil {
		chosen = none
	} else if c.in.isTrue() {
		chosen = c.arg(0, "if_true")
	}
	if chosen == nil {
		return c.in.isTrue(), nil
	}
	return chosen, nil
}

func get(c call) (any, error) {
	value, err := c.item(c.in, c.First())
	if !isUndefined(wrap(value)) {
		return value, err
	}
	return c.orDefault(1, nil)
}

func toJSON(c call) (any, error) {
	plain, defined := c.in.plain()
	if !defined {
		return nil, c.missing
	}
	encoded, err := json.Marshal(plain)
	return string(encoded), err
}

func fromJSON(c call) (any, error) {
	value, err := (&mqttlink.Message{Payload: []byte(c.in.String())}).JSON()
	if err != nil {
		return c.orDefault(0, err)
	}
	return value, nil
}
