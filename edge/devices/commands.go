package devices

import (
	"context"
	"slices"

	"tendril/edge/fence"
	"tendril/edge/outputs"
	"tendril/nodeproto"
	"tendril/sensors"
)

// target is a command on one device, or on the node if device is empty.
type target struct{ command, device string }

// Offer adds a command of the node as a whole.
func (s *Set) Offer(command sensors.Command) { s.offer("", command) }

func (s *Set) offer(device string, command sensors.Command) {
	s.handlers[target{command.Spec.Name, device}] = command
	i := slices.IndexFunc(s.offers, func(o nodeproto.Offer) bool { return o.Name == command.Spec.Name })
	if i < 0 {
		i, s.offers = len(s.offers), append(s.offers, nodeproto.Offer{Spec: command.Spec})
	}
	if device != "" {
		s.offers[i].Devices = append(s.offers[i].Devices, device)
	}
}

// Describe fills in a manifest's devices and commands.
func (s *Set) Describe(manifest *nodeproto.Manifest) {
	manifest.Commands = s.offers
	for _, d := range s.All {
		manifest.Devices = append(manifest.Devices, d.Device)
	}
}

// Run runs an action that was resolved against this set's manifest and has
// passed the guard.
func (s *Set) Run(ctx context.Context, action nodeproto.Action, req sensors.Request) (reply sensors.Reply, err error) {
	req.Args = action.Raw
	err = fence.Catch(s.log, func() (err error) {
		switch d := s.adoptee(action.Device); {
		case action.Name == nodeproto.OutputSet.Name:
			reply.Data, err = action.Args, s.Outputs.Set(ctx, action.Device, outputs.SettingOf(action))
		case d != nil:
			reply, err = d.answerRead(ctx, nodeproto.DeviceArgs{}, req)
		case action.Via != "":
			err = nodeproto.Refuse(nodeproto.CodeUnknownDevice, "the device %s is gone", action.Device)
		default:
			reply, err = s.handlers[target{action.Name, action.Device}].Run(ctx, req)
		}
		return err
	})
	return reply, err
}

func (s *Set) offerBuiltIns() {
	var cameras []map[string]string
	for _, d := range s.All {
		if len(d.Fields) > 0 {
			s.offer(d.ID, sensors.Handle(nodeproto.SensorRead, d.answerRead))
		}
		if d.Writable {
			s.offer(d.ID, sensors.Command{Spec: nodeproto.OutputSet}) // Run takes it to the bank
		}
		if commander, ok := d.Hardware.(sensors.Commander); ok {
			for _, command := range commander.Commands() {
				s.offer(d.ID, command)
			}
		}
		if _, snaps := s.handlers[target{nodeproto.CameraSnap.Name, d.ID}]; snaps {
			cameras = append(cameras, map[string]string{"id": d.ID, "name": d.About})
		}
	}
	if len(cameras) > 0 {
		s.Offer(sensors.Command{Spec: nodeproto.CameraList, Run: func(context.Context, sensors.Request) (sensors.Reply, error) {
			return sensors.Reply{Data: map[string]any{"devices": cameras}}, nil
		}})
	}
}

// answerRead is flat for the usual device, which has one value.
func (d *Device) answerRead(ctx context.Context, _ nodeproto.DeviceArgs, _ sensors.Request) (sensors.Reply, error) {
	values, err := d.Read(ctx)
	if err != nil {
		return sensors.Reply{}, err
	}
	units := map[string]string{}
	for _, field := range d.Fields {
		if field.Unit != "" {
			units[field.Name] = field.Unit
		}
	}
	answer := struct {
		Device string            `json:"device"`
		Value  any               `json:"value,omitempty"`
		Unit   string            `json:"unit,omitempty"`
		Values sensors.Values    `json:"values,omitempty"`
		Units  map[string]string `json:"units,omitempty"`
	}{Device: d.ID}
	if len(d.Fields) == 1 {
		answer.Value, answer.Unit = values[d.Fields[0].Name], d.Fields[0].Unit
	} else {
		answer.Values, answer.Units = values, units
	}
	return sensors.Reply{Data: answer}, nil
}
