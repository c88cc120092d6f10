package chips

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"periph.io/x/conn/v3"

	"tendril/nodeproto"
	"tendril/sensors"
)

// The registers of Bosch's BME280 and BMP280.
const (
	bmxTrim         = 0x88
	bmxID           = 0xd0
	bmxHumidityTrim = 0xe1
	bmxHumidityMode = 0xf2
	bmxStatus       = 0xf3
	bmxMode         = 0xf4
	bmxFilter       = 0xf5
	bmxResult       = 0xf7
)

// bmx280 is a BME280, or a BMP280, which is the same without humidity.
type bmx280 struct{ humid bool }

func (b bmx280) Fields() []nodeproto.Field {
	fields := []nodeproto.Field{number("temperature", "°C"), number("pressure", "hPa")}
	if b.humid {
		fields = append(fields, number("humidity", "%"))
	}
	return fields
}

func (b bmx280) measure(ctx context.Context, chip conn.Conn) (sensors.Values, error) {
	const (
		oneSample = 1
		once      = oneSample<<5 | oneSample<<2 | 1 // it then sleeps, and does not warm itself
		measuring = 1 << 3
		skipped   = 1 << 19 // what a result holds after a reset
	)
	r := &bosch{chip: chip}
	// Boards are often sold as the one and fitted with the other.
	switch id := r.read(bmxID, 1)[0]; {
	case r.err != nil:
		return nil, r.err
	case id == 0x58 && b.humid:
		return nil, errors.New("it is a BMP280, which has no humidity; use the bmp280 driver")
	case id != 0x58 && id != 0x60:
		return nil, fmt.Errorf("it is another kind of chip, or not connected: its id is %#02x", id)
	}
	t, size := trim{main: r.read(bmxTrim, 26)}, 6
	if b.humid {
		t.humid, size = r.read(bmxHumidityTrim, 7), 8
		r.write(bmxHumidityMode, oneSample) // it takes effect when the mode is written
	}
	r.write(bmxFilter, 0)
	r.write(bmxMode, once)
	if err := await(ctx, 10*time.Millisecond, func() (bool, error) {
		status := r.read(bmxStatus, 1)[0]
		return status&measuring == 0, r.err
	}); err != nil {
		return nil, err
	}
	result := r.read(bmxResult, size) // in one transfer, so that all is of one measurement
	twentyBits := func(b []byte) float64 { return float64(int(b[0])<<12 | int(b[1])<<4 | int(b[2])>>4) }
	rawPressure, rawTemperature := twentyBits(result), twentyBits(result[3:])
	if r.err != nil {
		return nil, r.err
	} else if rawPressure == skipped && rawTemperature == skipped || t.unsigned(trimP1) == 0 {
		return nil, errors.New("it was reset while measuring; check its supply")
	}

	hundredths := func(n float64) float64 { return math.Round(n*100) / 100 }
	fine := t.fineTemperature(rawTemperature)
	values := sensors.Values{"temperature": hundredths(fine / 5120), "pressure": hundredths(t.pascals(rawPressure, fine) / 100)}
	if b.humid {
		values["humidity"] = hundredths(t.humidity(float64(int(result[6])<<8|int(result[7])), fine))
	}
	return values, nil
}

// bosch reaches registers over either bus. After an error it does nothing more.
type bosch struct {
	chip conn.Conn
	err  error
}

func (r *bosch) read(register byte, size int) []byte {
	if r.chip.Duplex() == conn.Full { // SPI answers while the request goes on
		answer := make([]byte, 1+size)
		r.tx(append([]byte{register}, make([]byte, size)...), answer)
		return answer[1:]
	}
	answer := make([]byte, size)
	r.tx([]byte{register}, answer)
	return answer
}

func (r *bosch) write(register, value byte) {
	if r.chip.Duplex() == conn.Full { // on SPI the top bit means "read"
		register &^= 0x80
	}
	r.tx([]byte{register, value}, nil)
}

func (r *bosch) tx(request, answer []byte) {
	if r.err == nil {
		r.err = r.chip.Tx(request, answer)
	}
}
