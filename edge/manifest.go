package edge

import (
	"time"

	"tendril/nodeproto"
)

// offerEvery is the least time between two manifests on one connection.
const offerEvery = 500 * time.Millisecond

// adopted follows a change in the adopted devices.
func (n *node) adopted() {
	n.reflexes.Rebind()
	select {
	case n.readopted <- struct{}{}:
	default:
	}
}

// packed is the manifest as it is sent, adopted devices included.
func (n *node) packed() nodeproto.Manifest {
	packed, err := n.devices.Extend(&n.manifest).Pack()
	if err != nil {
		n.Log.Error("the hub is not told of the adopted devices; adopt fewer with include or exclude", "error", err)
		return n.manifest
	}
	return packed
}

// offer sends the manifest again whenever it is no longer the one last sent.
func (s *session) offer(sent *nodeproto.Manifest) {
	ended := s.conn.Context().Done()
	select {
	case <-s.stated:
	case <-ended:
		return
	}
	for {
		if now := s.devices.Extend(&s.manifest); now != sent {
			if err := s.conn.Send(nodeproto.KindManifest, s.packed()); err != nil {
				s.conn.Close(err)
			}
			sent = now
			select {
			case <-time.After(offerEvery):
				continue
			case <-ended:
				return
			}
		}
		select {
		case <-s.readopted:
		case <-ended:
			return
		}
	}
}
