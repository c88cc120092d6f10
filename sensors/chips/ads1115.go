package chips

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/mmr"

	"tendril/nodeproto"
	"tendril/sensors"
	"tendril/sensors/board"
)

// Each in the order of its code in the config register.
var (
	adsInputs = []string{"A0-A1", "A0-A3", "A1-A3", "A2-A3", "A0", "A1", "A2", "A3"}
	adsRanges = []float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256}
)

// ads1115 is one input of Texas Instruments' 16-bit converter.
type ads1115 struct {
	wiring
	Input  string  `json:"input"`
	Range  float64 `json:"range"`
	Scale  float64 `json:"scale"`
	Offset float64 `json:"offset"`
	Unit   string  `json:"unit"`
}

func configureADS1115(c sensors.Config, w *wiring) (meter, error) {
	a := ads1115{Input: "A0", Range: 4.096, Scale: 1, Unit: "V"}
	switch err := c.Decode(&a); {
	case err != nil:
		return nil, err
	case !slices.Contains(adsInputs, a.Input):
		return nil, fmt.Errorf("input must be one of %s, not %.40q", strings.Join(adsInputs, ", "), a.Input)
	case !slices.Contains(adsRanges, a.Range):
		return nil, fmt.Errorf("range must be one of %v volts, not %v", adsRanges, a.Range)
	}
	*w = a.wiring
	return a, nil
}

func (a ads1115) Fields() []nodeproto.Field { return []nodeproto.Field{number("value", a.Unit)} }

func (a ads1115) measure(ctx context.Context, chip conn.Conn) (sensors.Values, error) {
	const (
		conversion, config = 0, 1
		idle               = 1 << 15 // writing it starts a conversion
		once               = 1 << 8
		at128Hz            = 4 << 5
		noComparator       = 3
	)
	registers := mmr.Dev8{Conn: chip, Order: binary.BigEndian}
	setting := uint16(idle | slices.Index(adsInputs, a.Input)<<12 | slices.Index(adsRanges, a.Range)<<9 | once | at128Hz | noComparator)
	if err := registers.WriteUint16(config, setting); err != nil {
		return nil, err
	}
	// The whole setting is compared: after a reset it is idle too, with a result of zero.
	if err := await(ctx, 9*time.Millisecond, func() (bool, error) {
		state, err := registers.ReadUint16(config)
		return state == setting, err
	}); err != nil {
		return nil, err
	}
	raw, err := registers.ReadUint16(conversion)
	volts := float64(int16(raw)) * a.Range / (1 << 15)
	return sensors.Values{"value": board.Tidy(volts*a.Scale + a.Offset)}, err
}
