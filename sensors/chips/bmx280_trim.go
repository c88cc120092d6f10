package chips

import "encoding/binary"

// trim is a BME280's or BMP280's factory calibration. Its methods are the
// datasheet's floating-point formulas.
type trim struct{ main, humid []byte }

// The words of trim.main, by their names in the datasheet.
const (
	trimT1 = iota
	trimT2
	trimT3
	trimP1
	trimP2
	trimP3
	trimP4
	trimP5
	trimP6
	trimP7
	trimP8
	trimP9
)

func (t trim) unsigned(word int) float64 { return float64(binary.LittleEndian.Uint16(t.main[2*word:])) }

func (t trim) signed(word int) float64 {
	return float64(int16(binary.LittleEndian.Uint16(t.main[2*word:])))
}

// fineTemperature is in 5120ths of a degree.
func (t trim) fineTemperature(raw float64) float64 {
	x := raw/(1<<14) - t.unsigned(trimT1)/(1<<10)
	return x*t.signed(trimT2) + x*x*t.signed(trimT3)/(1<<6)
}

func (t trim) pascals(raw, fine float64) float64 {
	x := fine/2 - 64000
	offset := x*x*t.signed(trimP6)/(1<<29) + x*t.signed(trimP5)/(1<<13) + t.signed(trimP4)*(1<<4)
	gain := (1 + x*x*t.signed(trimP3)/(1<<53) + x*t.signed(trimP2)/(1<<34)) * t.unsigned(trimP1)
	p := (1<<20 - raw - offset) * 6250 / gain
	return p + (p*p*t.signed(trimP9)/(1<<31)+p*t.signed(trimP8)/(1<<15)+t.signed(trimP7))/(1<<4)
}

func (t trim) humidity(raw, fine float64) float64 {
	b := t.humid
	h1, h2, h3, h6 := float64(t.main[25]), float64(int16(binary.LittleEndian.Uint16(b))), float64(b[2]), float64(int8(b[6]))
	// Two signed numbers of twelve bits share a byte.
	h4, h5 := float64(int(int8(b[3]))<<4|int(b[4]&15)), float64(int(int8(b[5]))<<4|int(b[4]>>4))
	x := fine - 76800
	h := (raw - h4*(1<<6) - h5*x/(1<<14)) * h2 / (1 << 16) * (1 + h6*x/(1<<26)*(1+h3*x/(1<<26)))
	return min(max(h*(1-h1*h/(1<<19)), 0), 100)
}
