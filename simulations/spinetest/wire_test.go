package spinetest

import (
	"crypto/ecdsa"
	"crypto/tls"
	"encoding/json"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"tendril/edge/link"
	"tendril/hub/api"
	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/nodeproto/guard"
	"tendril/simulations/rig"
)

// wire is one end of an MQTT connection, played by the test so that it can send
// what the real programs never would.
type wire struct {
	t *testing.T
	net.Conn
}

func newWire(t *testing.T, conn net.Conn) wire {
	t.Cleanup(func() { _ = conn.Close() })
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return wire{t, conn}
}

func (w wire) publish(topic string, message any) {
	w.t.Helper()
	packet := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	packet.TopicName = topic
	if raw, ok := message.([]byte); ok {
		packet.Payload = raw
	} else {
		packet.Payload, _ = nodeproto.Marshal(message)
	}
	rig.Check(w.t, packet.Write(w))
}

// expect decodes the next message of a kind, passing over all else.
func expect[M any](w wire, kind nodeproto.Kind) (message M) {
	w.t.Helper()
	for {
		packet, err := packets.ReadPacket(w)
		if err != nil {
			w.t.Fatalf("waiting for %s: %v", kind, err)
		}
		if p, ok := packet.(*packets.PublishPacket); ok && strings.HasSuffix(p.TopicName, "/"+string(kind)) {
			rig.Check(w.t, json.Unmarshal(p.Payload, &message))
			return message
		}
	}
}

// expectHangUp fails unless the other end closes the connection.
func (w wire) expectHangUp() {
	w.t.Helper()
	for {
		_, err := packets.ReadPacket(w)
		if timeout, ok := err.(net.Error); ok && timeout.Timeout() { //nolint:errorlint // it is not wrapped
			w.t.Fatal("the connection is still open")
		} else if err != nil {
			return
		}
	}
}

// fakeNode holds a real node's credentials.
type fakeNode struct {
	t *testing.T
	link.Identity
}

func enrol(t *testing.T, hub *rig.Hub, name string) fakeNode {
	t.Helper()
	invite, err := nodeproto.ParseInvite(rig.Do(hub, api.Invite, api.InviteOptions{}).Invite)
	rig.Check(t, err)
	id, _, err := link.Enrol(t.Context(), invite, name, keys.New())
	rig.Check(t, err)
	return fakeNode{t, id}
}

func (n fakeNode) dial(protocol string) wire {
	n.t.Helper()
	config, err := keys.ClientTLS(n.Key, n.Pin)
	rig.Check(n.t, err)
	config.NextProtos = []string{protocol}
	conn, err := tls.Dial("tcp", n.Addresses[0], config)
	rig.Check(n.t, err)
	return newWire(n.t, conn)
}

// connect returns the connection, and whether the hub accepted it.
func (n fakeNode) connect(change func(*packets.ConnectPacket)) (wire, bool) {
	n.t.Helper()
	w := n.dial("mqtt")
	connect := packets.NewControlPacket(packets.Connect).(*packets.ConnectPacket)
	connect.ProtocolName, connect.ProtocolVersion, connect.CleanSession, connect.ClientIdentifier = "MQTT", 4, true, n.Name
	change(connect)
	rig.Check(n.t, connect.Write(w))
	answer, err := packets.ReadPacket(w)
	rig.Check(n.t, err)
	return w, answer.(*packets.ConnackPacket).ReturnCode == packets.Accepted
}

// online connects and says hello, offering a camera and a shell.
func (n fakeNode) online() wire {
	n.t.Helper()
	w, accepted := n.connect(func(*packets.ConnectPacket) {})
	if !accepted {
		n.t.Fatal("the hub refused the connection")
	}
	manifest := nodeproto.Manifest{Commands: []nodeproto.Offer{{Spec: nodeproto.CameraSnap}, {Spec: nodeproto.SystemWhich}}}
	w.publish(nodeproto.Up(n.Name, nodeproto.KindHello), nodeproto.Hello{Version: nodeproto.Version, Nonce: "nonce", Manifest: manifest})
	expect[nodeproto.State](w, nodeproto.KindState)
	return w
}

// stream opens a stream, and returns it with the hub's first answer.
func (n fakeNode) stream(request nodeproto.StreamRequest) (w wire, answer nodeproto.StreamAnswer) {
	n.t.Helper()
	w = n.dial(nodeproto.StreamProtocol)
	request.Version, request.Nonce = nodeproto.Version, "nonce"
	rig.Check(n.t, nodeproto.WriteFrame(w, request))
	rig.Check(n.t, nodeproto.ReadFrame(w, &answer))
	return w, answer
}

// fakeHub stands in a real hub's place, with its keys: a hub that has gone wrong.
type fakeHub struct {
	wire
	listener net.Listener
	grantKey *ecdsa.PrivateKey
	hello    nodeproto.Hello
	greeted  time.Time
	lastID   uint64
}

func (s *site) takeOverHub() *fakeHub {
	s.t.Helper()
	s.hub.Kill()
	tlsKey, err := keys.Load(filepath.Join(s.hub.Home, "tls.key"))
	rig.Check(s.t, err)
	config, err := keys.ServerTLS(tlsKey)
	rig.Check(s.t, err)
	h := &fakeHub{wire: wire{t: s.t}}
	h.grantKey, err = keys.Load(filepath.Join(s.hub.Home, "grant.key"))
	rig.Check(s.t, err)
	h.listener, err = tls.Listen("tcp", s.hub.Nodes, config)
	rig.Check(s.t, err)
	s.t.Cleanup(func() { _ = h.listener.Close() })
	h.accept()
	return h
}

// accept takes the node's next connection, and tells it that nothing is halted.
func (h *fakeHub) accept() {
	h.t.Helper()
	conn, err := h.listener.Accept()
	rig.Check(h.t, err)
	h.wire, h.lastID = newWire(h.t, conn), 0
	_, err = packets.ReadPacket(h)
	rig.Check(h.t, err)
	rig.Check(h.t, packets.NewControlPacket(packets.Connack).Write(h))
	subscribe, err := packets.ReadPacket(h)
	rig.Check(h.t, err)
	granted := packets.NewControlPacket(packets.Suback).(*packets.SubackPacket)
	granted.MessageID, granted.ReturnCodes = subscribe.Details().MessageID, []byte{0}
	rig.Check(h.t, granted.Write(h))
	h.hello, h.greeted = expect[nodeproto.Hello](h.wire, nodeproto.KindHello), time.Now()
	h.state(nodeproto.Halt{})
}

func (h *fakeHub) state(halt nodeproto.Halt) nodeproto.Status {
	h.t.Helper()
	h.publish(nodeproto.Down("pi", nodeproto.KindState), nodeproto.State{Halt: halt})
	return expect[nodeproto.Status](h.wire, nodeproto.KindStatus)
}

// call makes a well-formed call from a person, with no grant.
func (h *fakeHub) call(command string, args nodeproto.Args) nodeproto.Call {
	raw, _ := nodeproto.Marshal(args)
	startBy := h.hello.Status.Clock.Add(time.Since(h.greeted) + time.Minute)
	return nodeproto.Call{Nonce: h.hello.Nonce, StartBy: startBy, Command: command, Args: raw, Origin: nodeproto.Person}
}

func (h *fakeHub) granted(call nodeproto.Call, key *ecdsa.PrivateKey, tier nodeproto.Tier) nodeproto.Call {
	var err error
	call.Grant, err = guard.Sign(key, "pi", &call, tier)
	rig.Check(h.t, err)
	return call
}

// send gives call the next id, and returns the node's error, if any.
func (h *fakeHub) send(call nodeproto.Call) *nodeproto.Error {
	h.t.Helper()
	h.lastID++
	call.ID = h.lastID
	h.publish(nodeproto.Down("pi", nodeproto.KindCall), call)
	result := expect[nodeproto.Result](h.wire, nodeproto.KindResult)
	if result.ID != call.ID {
		h.t.Fatalf("call %d was answered as %d", call.ID, result.ID)
	}
	return result.Error
}
