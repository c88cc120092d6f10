package contender

import (
	"fmt"
	"net"
	"path/filepath"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"tendril/simulations/rig"
)

// With its defaults Mosquitto would wait on Nagle's algorithm, and drop what a
// subscriber cannot take at once. Root is the only user in the namespace.
const mosquittoConfig = `listener %s %s
allow_anonymous true
user root
persistence false
log_type error
log_type subscribe
set_tcp_nodelay true
max_queued_messages 10000000
max_inflight_messages 1000
`

// Broker is a running Mosquitto.
type Broker struct {
	*Program
	address string
}

// StartMosquitto returns once it takes connections.
func StartMosquitto(t rig.T) *Broker {
	address, config := rig.FreeAddress(), filepath.Join(t.TempDir(), "mosquitto.conf")
	host, port, _ := net.SplitHostPort(address)
	rig.Write(t, config, fmt.Sprintf(mosquittoConfig, port, host))
	listening := func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}
	b := &Broker{newProgram(t, Mosquitto, rig.NewProcess(t, nil, find(t, "mosquitto"), "-c", config), listening), address}
	b.Start()
	return b
}

// Connect returns a client that passes whatever it receives to hear. The broker
// keeps the subscriptions of id, and queues their messages, while it is away.
func (b *Broker) Connect(id string, hear func(payload []byte)) mqtt.Client {
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://" + b.address).
		SetClientID(id).SetCleanSession(false).SetAutoReconnect(false).
		SetDefaultPublishHandler(func(_ mqtt.Client, message mqtt.Message) { hear(message.Payload()) }))
	b.Await(client.Connect())
	b.t.Cleanup(func() { client.Disconnect(0) })
	return client
}

// Await waits for a client's request to succeed.
func (b *Broker) Await(token mqtt.Token) {
	if !token.WaitTimeout(Patience) {
		b.t.Fatalf("Mosquitto did not answer")
	}
	rig.Check(b.t, token.Error())
}
