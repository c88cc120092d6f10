package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/exec"

	"tendril/internal/mqttlink"
)

// These of gonja's own are kept. The others can make much out of little.
const (
	keptFilters = "attr capitalize count dictsort format items join length list lower map max min reject rejectattr " +
		"replace reverse select selectattr sort sum title tojson trim truncate unique upper urlencode wordcount"
	keptMethods = "capitalize count endswith find format isalpha isdigit isnumeric join lower lstrip partition " +
		"removeprefix removesuffix replace rfind rsplit rstrip split splitlines startswith strip title upper"
)

// filters has every filter. A name with a dot before it is a method, and one with
// brackets after it is a function whose first argument is not special.
func filters() map[string]exec.FilterFunction {
	weighed := map[string]operation{
		"string":  func(c call) (any, error) { return show(c.in), nil },
		"first":   func(c call) (any, error) { return c.item(c.in, exec.AsValue(0)) },
		"last":    func(c call) (any, error) { return c.item(c.in, exec.AsValue(-1)) },
		"to_json": toJSON,
		"from_json": func(c call) (any, error) {
			value, err := (&mqttlink.Message{Payload: []byte(c.in.String())}).JSON()
			if err != nil {
				return c.orDefault(0, err)
			}
			return value, nil
		},
	}
	for _, group := range []map[string]operation{numberFilters(), patternFilters(), timeFilters(), collectionFunctions()} {
		maps.Copy(weighed, group)
	}
	for name := range strings.FieldsSeq(keptFilters) {
		builtin, _ := builtins.Filters.Get(name)
		weighed[name] = bounded(name, func(c call) (any, error) { return builtin(c.eval, c.in, c.VarArgs), nil })
	}
	for name := range strings.FieldsSeq(keptMethods) {
		builtin, _ := builtins.Methods.Str.Get(name)
		weighed["."+name] = bounded(name, func(c call) (any, error) {
			if !c.in.IsString() {
				return nil, fmt.Errorf("%.40q is not text, so it has no %s()", show(c.in), name)
			}
			return builtin(c.in.String(), c.in, c.VarArgs)
		})
	}

	all := primitives()
	all["default"], all["d"], all["iif"] = orElse, orElse, iif
	all["is_defined"] = func(c call) (any, error) { return c.in, c.need(c.in) }
	all[".get"] = get
	for name, op := range weighed {
		all[name] = op.weighed
	}
	set := map[string]exec.FilterFunction{}
	for name, op := range all {
		set[name] = op.filter
	}
	return set
}

// bounded pays in advance for those that can multiply their input by their arguments.
func bounded(name string, op operation) operation {
	if name != "format" && name != "join" && name != "replace" {
		return op
	}
	wide := regexp.MustCompile(`%[^a-zA-Z%]*(\d{4}|\*)|\{[^}]*(\d{4}|\{)`)
	return func(c call) (any, error) {
		in, size := c.in.String(), 0
		for _, arg := range c.Args {
			size += len(arg.String())
		}
		for _, arg := range c.KwArgs {
			size += len(arg.String())
		}
		if name == "format" && wide.MatchString(in) {
			return nil, errors.New("a format's widths must be fixed, and under 1000")
		} else if err := errors.Join(c.need(c.Args...), c.afford(len(in)+1, size)); err != nil {
			return nil, err
		}
		return op(c)
	}
}

func orElse(c call) (any, error) {
	if falsy := c.arg(1, "boolean"); !isUndefined(c.in) && (falsy == nil || !falsy.IsTrue() || c.in.IsTrue()) {
		return c.in, nil
	} else if fallback := c.arg(0, "default_value"); fallback != nil {
		return fallback, nil
	}
	return "", nil
}

func iif(c call) (any, error) {
	chosen := c.arg(1, "if_false")
	if none := c.arg(2, "if_none"); c.in.IsNil() && none != nil {
		chosen = none
	} else if c.in.IsTrue() {
		chosen = c.arg(0, "if_true")
	}
	if chosen == nil {
		return c.in.IsTrue(), nil
	}
	return chosen, nil
}

func get(c call) (any, error) {
	value, err := c.item(c.in, c.First())
	if _, lacking := value.(undefined); !lacking {
		return value, err
	}
	return c.orDefault(1, nil)
}

func toJSON(c call) (any, error) {
	plain := c.in.ToGoSimpleType(false)
	if err, failed := plain.(error); failed {
		return nil, err
	}
	encoded, err := json.Marshal(plain)
	return string(encoded), err
}

// tests are gonja's, but for those that it gets wrong or lacks.
func tests() *exec.TestSet {
	type predicate func(in, arg *exec.Value) bool
	matches := func(prefix string) predicate {
		return func(in, arg *exec.Value) bool {
			matched, _ := regexp.MatchString(prefix+"(?:"+arg.String()+")", in.String())
			return matched
		}
	}
	unequal := func(in, arg *exec.Value) bool { return !equal(in, arg) }
	own := map[string]exec.TestFunction{}
	for name, test := range map[string]predicate{
		"defined":   func(in, _ *exec.Value) bool { return !isUndefined(in) },
		"undefined": func(in, _ *exec.Value) bool { return isUndefined(in) },
		"false":     func(in, _ *exec.Value) bool { return in.IsBool() && !in.Bool() },
		"in":        func(in, arg *exec.Value) bool { return contains(arg, in) },
		"is_number": func(in, _ *exec.Value) bool { _, err := toNumber(in); return err == nil },
		"eq":        equal, "equalto": equal, "==": equal, "ne": unequal, "!=": unequal,
		"contains": contains, "match": matches("^"), "search": matches(""),
	} {
		own[name] = func(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) (bool, error) {
			if in.IsError() {
				return false, in
			}
			r, arg := runOf(e), args.First()
			err := r.weigh(arg, 0)
			if name == "match" || name == "search" {
				err = r.afford(len(in.String())+1, len(arg.String()))
			}
			return err == nil && test(in, arg), err
		}
	}
	return exec.NewTestSet(map[string]exec.TestFunction{}).Update(builtins.Tests).Update(exec.NewTestSet(own))
}
