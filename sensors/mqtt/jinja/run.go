package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The budget counts work, and not time, so a template that works on an idle
// machine works on a busy one. Its unit is about one byte handled.
const (
	budget   = 4 << 20
	stepCost = 64
	maxDepth = 64
)

var errTooMuch = errors.New("the template does too much work")

// run is the state of one rendering.
type run struct {
	operations   map[string]operation
	vars, locals Vars
	left         int
	perItem      int // what one round of a loop costs
	output       strings.Builder
	missing      error // why the latest undefined value was
}

func (r *run) write(text string) error {
	if r.output.Len()+len(text) > MaxOutput {
		return fmt.Errorf("the template's output is over %d bytes", MaxOutput)
	}
	r.output.WriteString(text)
	return nil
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
func (r *run) weigh(v *object, depth int) error {
	switch {
	case depth > maxDepth:
		return r.afford(1, budget+1)
	case v.isString():
		return r.afford(1, stepCost+len(v.String()))
	}
	parts := items(v)
	for _, e := range v.entries() {
		parts = append(parts, e.value)
	}
	for _, part := range parts {
		if err := r.weigh(part, depth+1); err != nil {
			return err
		}
	}
	return r.afford(1, stepCost)
}

// undefined is a name or key that is not there. It is false and empty.
type undefined struct{}

func isUndefined(v *object) bool { return is[undefined](v) }

func (r *run) lack(reason error) *object {
	r.missing = reason
	return wrap(undefined{})
}

// need fails if any of values is undefined.
func (r *run) need(values ...*object) error {
	if slices.ContainsFunc(values, isUndefined) {
		return r.missing
	}
	return nil
}

// call is one use of a filter, a function or an operator.
type call struct {
	*run
	Args   []*object
	KwArgs map[string]*object
	in     *object
}

// with is another call in the same run.
func (c call) with(in *object, args ...*object) call {
	return call{run: c.run, in: in, Args: args}
}

// First is the first argument, or None.
func (c call) First() *object { return orValue(c.arg(0, ""), nil) }

// arg returns the argument at place i or with this name, or nil.
func (c call) arg(i int, name string) *object {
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

// do charges a step for op.
func (op operation) do(c call) (*object, error) {
	if err := c.afford(1, stepCost); err != nil {
		return nil, err
	}
	result, err := op(c)
	if err != nil {
		return nil, err
	}
	return wrap(result), nil
}

// weighed is op for one whose work grows with what it is given, which must be defined.
func (op operation) weighed(c call) (any, error) {
	if err := c.need(c.in); err != nil {
		return nil, err
	}
	for _, v := range append([]*object{c.in}, c.Args...) {
		if err := c.weigh(v, 0); err != nil {
			return nil, err
		}
	}
	return op(c)
}
