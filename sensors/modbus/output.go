package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	protocol "github.com/simonvetter/modbus"

	"tendril/nodeproto"
)

// output is a device with one point that can be set.
type output struct {
	*device
	point    point
	multiple bool
}

// target is nil if the device is no output.
func (o *options) target(points []point) (*point, error) {
	i := slices.IndexFunc(points, func(p point) bool {
		return (p.Name == o.Output || o.Output == "" && len(points) == 1) && (p.table == coils || p.table == holdings)
	})
	switch {
	case i >= 0:
		return &points[i], nil
	case o.Output != "":
		return nil, fmt.Errorf("the output %.64q is not a field that is a coil or a holding register", o.Output)
	default:
		return nil, nil
	}
}

// Set sends one request. If no answer comes the unit may still have obeyed, so
// the outcome is unknown and what follows is up to the node.
func (o output) Set(ctx context.Context, level nodeproto.Level) error {
	words, err := o.point.encode(level)
	if err != nil {
		return nodeproto.Refuse(nodeproto.CodeBadArgs, "%v", err)
	}
	err = o.bus.do(ctx, o.unit, true, func(client *protocol.ModbusClient) error { return o.write(client, words) })
	report := nodeproto.Lose
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(notSent)):
		report = nodeproto.Refuse
	case errors.As(err, new(exception)):
		report = nodeproto.Fail
	}
	return report(nodeproto.CodeUnavailable, "cannot set %s %d: %v", o.point.table, o.point.address, err)
}

func (o output) write(client *protocol.ModbusClient, words []uint16) error {
	switch at := uint16(o.point.address); {
	case o.point.table == coils && o.multiple:
		return client.WriteCoils(at, []bool{words[0] != 0})
	case o.point.table == coils:
		return client.WriteCoil(at, words[0] != 0)
	case o.multiple || len(words) > 1:
		return client.WriteRegisters(at, words)
	default:
		return client.WriteRegister(at, words[0])
	}
}

func (o output) Paths() []string {
	if o.bus.host != "" {
		return nil
	}
	return []string{o.bus.Port}
}
