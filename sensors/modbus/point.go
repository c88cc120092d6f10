package modbus

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"tendril/nodeproto"
	"tendril/sensors/scalar"
)

// table is one of a unit's four address spaces.
type table string

const (
	coils     table = "coil"
	discretes table = "discrete"
	holdings  table = "holding"
	inputs    table = "input"
)

func (t table) bits() bool { return t == coils || t == discretes }

// field is one entry under "fields". The key that has the address names the table.
type field struct {
	Name      string `json:"name"`
	Coil      *int   `json:"coil"`
	Discrete  *int   `json:"discrete"`
	Holding   *int   `json:"holding"`
	Input     *int   `json:"input"`
	Type      string `json:"type"`
	WordOrder string `json:"wordOrder"`
	scalar.Options
}

// encoding is how a number lies in registers.
type encoding struct {
	name        string
	words       int
	least, most float64
}

var encodings = []encoding{
	{"uint16", 1, 0, math.MaxUint16},
	{"int16", 1, math.MinInt16, math.MaxInt16},
	{"uint32", 2, 0, math.MaxUint32},
	{"int32", 2, math.MinInt32, math.MaxInt32},
	{"float32", 2, -math.MaxFloat32, math.MaxFloat32},
}

// point is a checked field. A bit counts as a word that is 0 or 1.
type point struct {
	nodeproto.Field
	table    table
	address  int
	encoding encoding
	lowFirst bool
	format   scalar.Format
}

func newPoint(f field, wordOrder string) (p point, err error) {
	given := 0
	for t, address := range map[table]*int{coils: f.Coil, discretes: f.Discrete, holdings: f.Holding, inputs: f.Input} {
		if address != nil {
			p.table, p.address, given = t, *address, given+1
		}
	}
	i := slices.IndexFunc(encodings, func(e encoding) bool { return e.name == cmp.Or(f.Type, "uint16") })
	wordOrder = cmp.Or(f.WordOrder, wordOrder)
	switch {
	case given != 1:
		return p, errors.New("give its address with exactly one of coil, discrete, holding and input")
	case p.table.bits() && f.Type != "":
		return p, errors.New("it is one bit, and takes no type")
	case i < 0:
		return p, fmt.Errorf("the type %.20q is not int16, uint16, int32, uint32 or float32", f.Type)
	case wordOrder != "high-first" && wordOrder != "low-first":
		return p, fmt.Errorf("the wordOrder %.20q is not high-first or low-first", wordOrder)
	case p.address < 0 || p.address > 1<<16-encodings[i].words:
		return p, fmt.Errorf("the address %d is not from 0 to %d; addresses count from 0, so a manual's 400001 is holding: 0", p.address, 1<<16-encodings[i].words)
	}
	p.Field = nodeproto.Field{Name: cmp.Or(f.Name, "value"), Type: nodeproto.Number, Unit: f.Unit}
	if p.table.bits() {
		p.Type = nodeproto.Boolean
	}
	p.encoding, p.lowFirst = encodings[i], wordOrder == "low-first"
	p.format, err = f.Format(p.Type)
	return p, err
}

func (p point) end() int { return p.address + p.encoding.words }

// decode reads the value that words start with.
func (p point) decode(words []uint16) (any, error) {
	bits := uint32(words[0])
	if p.encoding.words == 2 && p.lowFirst {
		bits |= uint32(words[1]) << 16
	} else if p.encoding.words == 2 {
		bits = bits<<16 | uint32(words[1])
	}
	if p.table.bits() {
		return bits != 0, nil
	}
	raw := float64(bits)
	switch p.encoding.name {
	case "int16":
		raw = float64(int16(bits))
	case "int32":
		raw = float64(int32(bits))
	case "float32": // by way of its shortest decimal, or 230.1 would be 230.10000610351562
		raw, _ = strconv.ParseFloat(strconv.FormatFloat(float64(math.Float32frombits(bits)), 'g', -1, 32), 64)
	}
	return p.format.Value(raw)
}

// encode refuses a level that would wrap or need rounding to a whole number.
func (p point) encode(level nodeproto.Level) ([]uint16, error) {
	raw, err := p.format.Raw(level)
	var bits uint32
	switch e := p.encoding; {
	case err != nil:
		return nil, err
	case raw < e.least || raw > e.most:
		return nil, fmt.Errorf("%v would be stored as %.10g, and %s holds %.10g to %.10g", level, raw, e.name, e.least, e.most)
	case e.name == "float32":
		bits = math.Float32bits(float32(raw))
	case raw != math.Trunc(raw):
		return nil, fmt.Errorf("%v would be stored as %v, and %s holds whole numbers", level, raw, e.name)
	default:
		bits = uint32(int64(raw))
	}
	words := []uint16{uint16(bits >> 16), uint16(bits)}[2-p.encoding.words:]
	if p.lowFirst {
		slices.Reverse(words)
	}
	return words, nil
}
