package live

import (
	"net/netip"
	"slices"
	"strings"

	"tendril/nodeproto"
)

// vet returns what may be passed on of a frame from either end, or nil. A
// signal is encoded anew, so that its reader sees just what was checked.
func vet(ice nodeproto.LiveICE, frame nodeproto.LiveFrame) (nodeproto.LiveFrame, error) {
	signal, err := frame.Signal()
	switch {
	case err != nil || len(frame) == 0:
		return nil, err
	case nodeproto.LiveKind(frame[0]) != nodeproto.LiveKindSignal:
		return frame, nil
	case signal.Type == "ice" || signal.Type == "end": // only the hub says these
		return nil, nil
	case ice.RelayOnly && (signal.SDP != "" || signal.Candidate != nil):
		return nil, nil
	case signal.Candidate != nil && !allowed(ice, signal.Candidate.Candidate):
		return nil, nil
	}
	signal.SDP = strings.Join(slices.DeleteFunc(strings.SplitAfter(signal.SDP, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "a=candidate") && !allowed(ice, line)
	}), "")
	return signal.Frame(), nil
}

// allowed checks a candidate's address. A name could stand for any, so it is in no network.
func allowed(ice nodeproto.LiveICE, candidate string) bool {
	var address netip.Addr
	if fields := strings.Fields(candidate); len(fields) > 4 {
		address, _ = netip.ParseAddr(fields[4])
	}
	return ice.Allows(address)
}
