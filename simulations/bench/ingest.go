package bench

import (
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"tendril/hub/api"
	"tendril/hub/client"
	"tendril/hub/history"
	"tendril/nodeproto"
	"tendril/simulations/bench/contender"
	"tendril/simulations/bench/crowd"
	"tendril/simulations/bench/report"
	"tendril/simulations/rig"
)

const senders = 32

// load is the messages that each sender sends. They are encoded beforehand, since
// that is the work of other machines.
type load struct {
	perMessage int
	messages   []json.RawMessage
}

// newLoad makes readings a millisecond apart, which count up from 1.
func newLoad(t rig.T, messages, perMessage int) load {
	w := load{perMessage: perMessage}
	zero := time.Now().Add(-time.Minute).UnixMilli()
	for first := 1; len(w.messages) < messages; first += perMessage {
		batch := nodeproto.Batch[nodeproto.Reading]{Run: nodeproto.Run{Stream: "load", First: uint64(first), Zero: zero}}
		for n := first; n < first+perMessage; n++ {
			batch.Records = append(batch.Records, nodeproto.Reading{Name: "temp.value", Clock: nodeproto.Clock(n), Value: float64(n)})
		}
		message, err := nodeproto.Encode(batch)
		rig.Check(t, err)
		w.messages = append(w.messages, message)
	}
	return w
}

func (w load) readings() int { return len(w.messages) * w.perMessage }

// rate runs all the senders at once, and returns their readings per second.
func (w load) rate(l *lab, send func(sender int)) float64 {
	l.settle()
	var sending sync.WaitGroup
	return float64(senders*w.readings()) / timed(func() {
		for sender := range senders {
			sending.Go(func() { send(sender) })
		}
		sending.Wait()
	}).Seconds()
}

func ingest(l *lab) []report.Row {
	single, batched, manifest := newLoad(l, 1500, 1), newLoad(l, 60, 500), realManifest(l)
	ours := func(w load) report.Figure {
		return report.Figure{Who: contender.Tendril, Value: intoHub(l, manifest, w)}
	}
	theirs := func(w load) report.Figure { return report.Figure{Who: contender.Mosquitto, Value: intoMosquitto(l, w)} }
	oursBatched, theirsSingle := ours(batched), theirs(single)
	row := func(how string, target report.Target, figures ...report.Figure) report.Row {
		return report.Row{What: "Readings into the hub: " + how, Unit: report.Readings, Target: target, Figures: figures, Durable: true}
	}
	return []report.Row{
		row("Tendril's batches of 500 against one per message", multipleOf(contender.Mosquitto, 2), oursBatched, theirsSingle),
		row("batches of 500 for both", report.Target{}, oursBatched, theirs(batched)),
		row("one per message for both", report.Target{}, ours(single), theirsSingle),
	}
}

// intoHub kills the hub after its last acknowledgement, and then looks for the readings.
func intoHub(l *lab, manifest nodeproto.Manifest, w load) float64 {
	hub := contender.NewHub(l, l.model().withWindow(largeWindow))
	hub.Start()
	defer hub.Kill()
	nodes := crowd.Join(l, hub.Rig, senders, manifest)
	rate := w.rate(l, func(sender int) {
		for i, message := range w.messages {
			rig.Check(l, nodes[sender].Deliver(message, uint64((i+1)*w.perMessage)))
		}
	})
	hub.Kill()
	hub.Start()
	for _, node := range nodes {
		checkStored(l, hub.Rig, node.Name, w.readings())
	}
	return rate
}

// checkStored reads back a node's history, which must count up to last with no gap or repeat.
func checkStored(t rig.T, hub *rig.Hub, node string, last int) {
	stored := 0
	rig.Check(t, client.Follow(t.Context(), hub.Client, api.GetHistory, api.HistoryQuery{Node: node}, func(point history.Point) error {
		if stored++; point.Value != float64(stored) {
			return fmt.Errorf("reading %d of %s is stored as %v", stored, node, point.Value)
		}
		return nil
	}))
	if stored != last {
		t.Fatalf("the hub acknowledged %d readings of %s, and has %d", last, node, stored)
	}
}

// intoMosquitto has the broker hold the messages for a subscriber that is away, as
// the hub holds readings for whoever asks later, and then collects them.
func intoMosquitto(l *lab, w load) float64 {
	// A hub's node waits for each acknowledgement, but Mosquitto is faster with a pipeline.
	const inFlight = 64
	broker := contender.StartMosquitto(l)
	defer broker.Kill()
	subscriber := broker.Connect("store", nil)
	broker.Await(subscriber.Subscribe("readings/#", 1, nil))
	subscriber.Disconnect(1000)

	var clients []mqtt.Client
	for sender := range senders {
		clients = append(clients, broker.Connect(strconv.Itoa(sender), nil))
	}
	rate := w.rate(l, func(sender int) {
		topic, tokens := fmt.Sprint("readings/", sender), make([]mqtt.Token, len(w.messages))
		for i, message := range w.messages {
			if i >= inFlight {
				broker.Await(tokens[i-inFlight])
			}
			tokens[i] = clients[sender].Publish(topic, 1, false, []byte(message))
		}
		for _, token := range tokens[max(len(tokens)-inFlight, 0):] {
			broker.Await(token)
		}
	})

	held := make(chan []byte, senders*len(w.messages))
	broker.Connect("store", func(payload []byte) { held <- payload })
	copies := map[string]int{}
	for range cap(held) {
		copies[string(receive(l, held, "the messages that Mosquitto acknowledged"))]++
	}
	for _, message := range w.messages {
		if copies[string(message)] != senders {
			l.Fatalf("Mosquitto kept %d of %d copies of %.100s", copies[string(message)], senders, message)
		}
	}
	return rate
}
