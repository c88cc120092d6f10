package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/exec"
)

// The budget counts work, and not time, so a template that works on an idle
// machine works on a busy one. Its unit is about one byte handled.
const (
	budget   = 4 << 20
	stepCost = 64
	maxDepth = 64
	runKey   = " run" // no template can spell it
)

var errTooMuch = errors.New("the template does too much work")

// run is the state of one rendering.
type run struct {
	vars    Vars
	left    int
	perItem int // what one round of a loop costs
	output  strings.Builder
	missing error // why the latest undefined value was
	failure error
}

func runOf(e *exec.Evaluator) *run {
	r, _ := e.Environment.Context.Get(runKey)
	return r.(*run)
}

func (r *run) Write(p []byte) (int, error) {
	if r.output.Len()+len(p) > MaxOutput {
		r.failure = fmt.Errorf("the template's output is over %d bytes", MaxOutput)
		return 0, r.failure
	}
	return r.output.Write(p)
}

// afford charges for count things of that size, before they are made.
func (r *run) afford(count, size int) error {
	if count > 0 && size > r.left/count || r.left < 0 {
		r.left = -1
		return errTooMuch
	}
	r.left -= max(count, 0) * size
	return nil
}

// weigh charges for a value, all the way down, so that none can be built that is
// too large to print or that holds itself.
func (r *run) weigh(v *exec.Value, depth int) (err error) {
	switch {
	case depth > maxDepth:
		return r.afford(1, budget+1)
	case v.IsString():
		return r.afford(1, stepCost+len(v.String()))
	case v.IsIterable():
		v.Iterate(func(_, _ int, key, value *exec.Value) bool {
			if err = r.weigh(key, depth+1); err == nil && value != nil {
				err = r.weigh(value, depth+1)
			}
			return err == nil
		}, func() {})
	}
	return r.afford(1, stepCost)
}

// undefined is a name or key that is not there. As a list it is false and empty
// to gonja, as it is in Jinja.
type undefined []any

func (undefined) String() string { return "" }

func isUndefined(v *exec.Value) bool {
	_, is := v.Interface().(undefined)
	return is
}

func (r *run) lack(reason error) undefined {
	r.missing = reason
	return undefined{}
}

// need fails if any of values is undefined.
func (r *run) need(values ...*exec.Value) error {
	if slices.ContainsFunc(values, isUndefined) {
		return r.missing
	}
	return nil
}

// call is one use of a filter, a function or an operator.
type call struct {
	*run
	*exec.VarArgs
	eval *exec.Evaluator
	in   *exec.Value
}

// arg returns the argument at place i or with this name, or nil.
func (c call) arg(i int, name string) *exec.Value {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return c.KwArgs[name]
}

// orDefault is how Home Assistant's conversions fail.
func (c call) orDefault(i int, err error) (any, error) {
	if fallback := c.arg(i, "default"); fallback != nil {
		return fallback, nil
	}
	return nil, err
}

type operation func(call) (any, error)

// filter makes op one of gonja's, and charges a step for it.
func (op operation) filter(e *exec.Evaluator, in *exec.Value, args *exec.VarArgs) *exec.Value {
	if in.IsError() {
		return in
	}
	r := runOf(e)
	var result any
	err := r.afford(1, stepCost)
	if err == nil {
		result, err = op(call{r, args, e, in})
	}
	if err != nil {
		r.failure = err
		return exec.AsValue(err)
	}
	return exec.ToValue(result)
}

// weighed is op for one whose work grows with what it is given, which must be defined.
func (op operation) weighed(c call) (any, error) {
	if err := c.need(c.in); err != nil {
		return nil, err
	}
	for _, v := range append([]*exec.Value{c.in}, c.Args...) {
		if err := c.weigh(v, 0); err != nil {
			return nil, err
		}
	}
	return op(c)
}
