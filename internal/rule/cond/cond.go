// Package cond compiles a rule's conditions into closures.
//
// The language is the part of expr (github.com/expr-lang/expr) that has no
// loops, with bare durations and names that may hold dashes. Only expr's lexer
// and table of operators are linked: its parser reaches reflect.Value.MethodByName,
// which makes the linker keep every exported method in the program. Evaluation
// would be ours in any case, because a value here can be unknown.
package cond

import (
	"fmt"
	"time"
	"unicode/utf8"

	"tendril/internal/schedule"
	"tendril/nodeproto"
)

// Limits on what one rule may ask for.
const (
	MaxLength  = 1000 // characters in a condition
	MaxTerms   = 500  // operators and operands in a rule
	MaxWindows = 8
	MinSpan    = time.Second
	MaxSpan    = 7 * 24 * time.Hour
)

// Catalog is what conditions may refer to.
type Catalog struct {
	Readings map[string]Field
	// Pending, if set, reports whether a name that Readings lacks may yet turn
	// up. Such a reading is accepted, and its type is checked as values arrive.
	Pending func(name string) bool
	// Zone is the time zone; nil is the machine's own.
	Zone *time.Location
	// Position is needed for sunrise and sunset.
	Position *schedule.Position
}

// Location returns the time zone.
func (c Catalog) Location() *time.Location {
	if c.Zone == nil {
		return time.Local
	}
	return c.Zone
}

// Field describes one reading.
type Field struct {
	Type nodeproto.FieldType
	// Fresh is how long a sample counts. Zero is for ever, which suits a device
	// that reports only changes.
	Fresh time.Duration
}

// Error is a mistake in a condition.
type Error struct {
	// Column counts characters from 1.
	Column  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Message) }

func errorAt(column int, format string, args ...any) error {
	return &Error{Column: column, Message: fmt.Sprintf(format, args...)}
}

// Truth is the outcome of a condition.
type Truth uint8

// A condition is Unknown when it depends on something that is.
const (
	Unknown Truth = iota
	False
	True
)

// Cond is a compiled condition. It holds no state, so engines may share it.
type Cond func(*Env) Truth

// Not returns the opposite of c, which is unknown when c is.
func (c Cond) Not() Cond {
	return func(env *Env) Truth { return [...]Truth{Unknown, True, False}[c(env)] }
}

// Inputs is what a rule's conditions need in their [Env].
type Inputs struct {
	Readings []Input
	Windows  []Span
	// Clock is true if the date or the time of day matters.
	Clock bool

	shown map[string]evaluator // by the text that stands for each in a condition
}

// Input is a reading that a condition uses.
type Input struct {
	Name string
	Field
}

// Span is a window over one of [Inputs.Readings].
type Span struct {
	Reading int
	Length  time.Duration
}

// Values returns what the conditions see, to explain what a rule did: readings,
// windows, ages in seconds and an event's fields. An unknown one is nil.
func (in *Inputs) Values(env *Env) map[string]any {
	values := make(map[string]any, len(in.shown))
	for text, eval := range in.shown {
		values[text] = eval(env).plain()
	}
	return values
}

// Compiler compiles the conditions of one rule, and gathers their inputs.
type Compiler struct {
	Catalog Catalog
	// OnEvent allows "event" and its fields.
	OnEvent bool
	Inputs  Inputs

	terms int // compiled so far
}

// Compile checks text and returns its condition. Any error is an [*Error].
func (c *Compiler) Compile(text string) (Cond, error) {
	if utf8.RuneCountInString(text) > MaxLength {
		return nil, errorAt(MaxLength+1, "a condition may be %d characters long at most", MaxLength)
	}
	tokens, err := scan(text, c.Catalog.Readings)
	if err != nil {
		return nil, err
	}
	tree, err := parse(tokens)
	if err != nil {
		return nil, err
	}
	eval, err := c.compileAs(tree, boolean)
	if err != nil {
		return nil, err
	}
	return func(env *Env) Truth { return eval(env).truth() }, nil
}
