package companion

import (
	"encoding/json"
	"slices"

	"tendril/hub/proxy"
	"tendril/nodeproto"
)

var errTooLarge = nodeproto.Fail(nodeproto.CodeTooLarge, "the phone's file is over the limit of %d bytes", maxMedia)

// pageCodes are the causes that a page may give. Others, such as approval_required,
// would set a caller off on the hub's word.
var pageCodes = []nodeproto.Code{
	nodeproto.CodeBadArgs, nodeproto.CodeBusy, nodeproto.CodeCancelled, nodeproto.CodeDenied, nodeproto.CodeExpired,
	nodeproto.CodeTimeout, nodeproto.CodeTooLarge, nodeproto.CodeUnavailable,
}

// answer is how a page says that a call ended, with the file that it sent before.
type answer struct {
	result fromPage
	media  []byte
}

// reply checks the answer to one of a's commands.
func (got answer) reply(a *ability, spec *nodeproto.Spec) (proxy.Reply, error) {
	switch result := got.result; {
	case result.Error != nil:
		return proxy.Reply{}, tame(result.Error)
	case len(got.media) > maxMedia:
		return proxy.Reply{}, errTooLarge
	case got.media != nil && !slices.Contains(a.media, result.MediaType):
		return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeTransfer, "the phone sent a file of type %.60q, which %s does not return", result.MediaType, spec.Name)
	case spec == nodeproto.SensorRead:
		return a.reading(result.Data)
	default:
		return proxy.Reply{Data: result.Data, Media: got.media, MediaType: result.MediaType}, nil
	}
}

func tame(said *nodeproto.Error) error {
	failure := nodeproto.Fail(nodeproto.CodeFailed, "%.500s", said.Message)
	if slices.Contains(pageCodes, said.Code) {
		failure.Code = said.Code
	}
	if said.Outcome == nodeproto.NotRun {
		failure.Outcome = nodeproto.NotRun
	}
	return failure
}

// reading gives a device's values the shape that an edge would.
func (a *ability) reading(data json.RawMessage) (proxy.Reply, error) {
	var values map[string]any
	if err := json.Unmarshal(data, &values); err != nil {
		return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeFailed, "the phone's reading is malformed: %.200v", err)
	}
	for name, value := range values {
		if err := a.checkField(name, value); err != nil {
			return proxy.Reply{}, nodeproto.Fail(nodeproto.CodeFailed, "the phone's reading is malformed: %v", err)
		}
	}
	units := map[string]string{}
	for _, field := range a.fields {
		if field.Unit != "" {
			units[field.Name] = field.Unit
		}
	}
	return proxy.Reply{Data: map[string]any{"device": a.id, "values": values, "units": units}}, nil
}
