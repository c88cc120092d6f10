package jinja

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nikolalohinski/gonja/v2/nodes"
)

type statement func(*run) error

var (
	errBreak    = errors.New("break is outside a loop")
	errContinue = errors.New("continue is outside a loop")
)

func (c *compiler) block(list []nodes.Node) statement {
	var all []statement
	for _, node := range list {
		switch n := node.(type) {
		case *nodes.Data:
			text := n.Data.Val
			if n.Trim.Left {
				text = strings.TrimLeft(text, " \r\n\t")
			}
			if n.Trim.Right {
				text = strings.TrimRight(text, " \r\n\t")
			}
			all = append(all, func(r *run) error { return r.write(text) })
		case *nodes.Output:
			if n.Condition != nil {
				c.refuse("it has a malformed conditional")
			}
			all = append(all, c.then(operation(printed).weighed, n.Expression))
		case *nodes.ControlStructureBlock:
			all = append(all, c.tag(n))
		}
	}
	return func(r *run) (err error) {
		for i := 0; i < len(all) && err == nil; i++ {
			err = all[i](r)
		}
		return err
	}
}

func printed(c call) (any, error) { return nil, c.write(c.in.String()) }

// then makes a statement that hands the value of node to op.
func (c *compiler) then(op operation, node nodes.Node) statement {
	apply := c.apply(op, node, nil, nil)
	return func(r *run) error {
		_, err := apply(r)
		return err
	}
}

func (c *compiler) tag(block *nodes.ControlStructureBlock) statement {
	switch n := block.ControlStructure.(type) {
	case *set:
		return c.then(n.assign, n.value)
	case *branch:
		return c.branch(n)
	case *loop:
		return c.loop(n)
	}
	return func(*run) error { return map[string]error{"break": errBreak, "continue": errContinue}[block.Name] }
}

func (c *compiler) branch(n *branch) statement {
	next := c.block(n.otherwise)
	for i, condition := range slices.Backward(n.conditions) {
		body, otherwise := c.block(n.bodies[i]), next
		next = c.then(func(c call) (any, error) {
			if c.in.isTrue() {
				return nil, body(c.run)
			}
			return nil, otherwise(c.run)
		}, condition)
	}
	return next
}

func (c *compiler) loop(n *loop) statement {
	body, wanted := c.block(n.body), c.expression(n.filter)
	return c.then(func(c call) (any, error) {
		outer := c.locals
		defer func() { c.locals = outer }()
		if err := c.afford(c.in.Len(), c.perItem); err != nil {
			return nil, err
		}
		var rounds []Vars
		for _, item := range items(c.in) {
			c.locals = Vars{}
			maps.Copy(c.locals, outer)
			c.bind(n.names, item)
			if keep, err := wanted(c.run); err != nil {
				return nil, err
			} else if n.filter == nil || keep.isTrue() {
				rounds = append(rounds, c.locals)
			}
		}
		for i, locals := range rounds {
			c.locals = locals
			locals["loop"] = map[string]any{"index": i + 1, "index0": i, "first": i == 0, "last": i == len(rounds)-1, "length": len(rounds)}
			if err := body(c.run); errors.Is(err, errBreak) {
				break
			} else if err != nil && !errors.Is(err, errContinue) {
				return nil, err
			}
		}
		return nil, nil
	}, n.over)
}

// bind gives value to one name, or its items to several.
func (r *run) bind(names []string, value *object) {
	for i, name := range names {
		if r.locals[name] = value; len(names) > 1 {
			r.locals[name] = value.Index(i)
		}
	}
}

// namespace is the one value that a template may change.
type namespace map[string]any

func (s *set) assign(c call) (any, error) {
	if s.field == "" {
		if c.locals == nil {
			c.locals = Vars{}
		}
		c.bind(s.names, c.in)
		return nil, c.weigh(c.in, 0)
	}
	fields, ok := wrap(c.locals[s.names[0]]).held.(namespace)
	if !ok {
		return nil, fmt.Errorf("%s is not a namespace, so its fields cannot be set", s.names[0])
	}
	fields[s.field] = c.in.held
	return nil, c.weigh(wrap(fields), 0)
}
