package chips

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/mmr"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/board"
)

// ina219 is Texas Instruments' power monitor.
type ina219 struct {
	wiring
	Shunt float64 `json:"shunt"` // in ohms
}

func configureINA219(c sensors.Config, w *wiring) (meter, error) {
	m := ina219{Shunt: 0.1}
	if err := c.Decode(&m); err != nil {
		return nil, err
	} else if m.Shunt < 1e-5 || m.Shunt > 1000 {
		return nil, errors.New("shunt must be from 0.00001 to 1000 ohms")
	}
	*w = m.wiring
	return m, nil
}

func (ina219) Fields() []nodeproto.Field {
	return []nodeproto.Field{number("voltage", "V"), number("current", "A"), number("power", "W")}
}

// measure works out current and power itself. The chip's own need a calibration
// that it forgets in a brown-out, and its power has no sign.
func (m ina219) measure(ctx context.Context, chip conn.Conn) (sensors.Values, error) {
	const (
		config, shuntVoltage, busVoltage = 0, 1, 2
		once                             = 0x399b // both voltages, in 12 bits, at the widest ranges
		ready                            = 1 << 1
		shuntStep, busStep               = 10e-6, 4e-3 // in volts
	)
	registers := mmr.Dev8{Conn: chip, Order: binary.BigEndian}
	if err := registers.WriteUint16(config, once); err != nil {
		return nil, err
	}
	var bus uint16
	if err := await(ctx, 2*time.Millisecond, func() (_ bool, err error) {
		bus, err = registers.ReadUint16(busVoltage)
		return bus&ready != 0, err
	}); err != nil {
		return nil, err
	}
	shunt, err := registers.ReadUint16(shuntVoltage)
	volts, amperes := float64(bus>>3)*busStep, float64(int16(shunt))*shuntStep/m.Shunt
	return sensors.Values{"voltage": board.Tidy(volts), "current": board.Tidy(amperes), "power": board.Tidy(volts * amperes)}, err
}
