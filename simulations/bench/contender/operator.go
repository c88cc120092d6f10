package contender

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

type params map[string]any

// operator speaks OpenClaw's gateway protocol, one request at a time. It holds its
// connection, and makes a new one when the gateway has been restarted.
type operator struct {
	url       string
	conn      *websocket.Conn
	responses chan frame
	life      context.Context // ends with conn
}

type frame struct {
	Type, ID       string
	OK             bool
	Payload, Error json.RawMessage
}

func (o *operator) call(ctx context.Context, method string, in params, out any) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	if o.conn == nil || o.life.Err() != nil {
		if err := o.connect(ctx); err != nil {
			return err
		}
	}
	id := rand.Text()
	if err := wsjson.Write(ctx, o.conn, params{"type": "req", "id": id, "method": method, "params": in}); err != nil {
		return err
	}
	select {
	case response := <-o.responses:
		if !response.OK || response.ID != id {
			return fmt.Errorf("OpenClaw refused %s: %s", method, response.Error)
		}
		return json.Unmarshal(response.Payload, out)
	case <-o.life.Done():
		return fmt.Errorf("OpenClaw hung up during %s: %w", method, context.Cause(o.life))
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *operator) connect(ctx context.Context) error {
	conn, _, err := websocket.Dial(ctx, o.url, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return err
	}
	conn.SetReadLimit(32 << 20)
	if _, _, err := conn.Read(ctx); err != nil { // the challenge, which a client on loopback need not sign
		return err
	}
	life, end := context.WithCancelCause(context.Background())
	responses := make(chan frame, 1)
	o.conn, o.responses, o.life = conn, responses, life
	// Reading all the time is what answers the gateway's pings.
	go func() {
		for life.Err() == nil {
			var f frame
			if err := wsjson.Read(life, conn, &f); err != nil {
				end(err)
			} else if f.Type == "res" {
				responses <- f
			}
		}
	}()
	return o.call(ctx, "connect", params{
		"minProtocol": 4, "maxProtocol": 4, "auth": params{"token": secret},
		"client": params{"id": "gateway-client", "mode": "backend", "version": "1", "platform": "linux"},
		"role":   "operator", "scopes": []string{"operator.admin", "operator.read", "operator.write", "operator.pairing"},
	}, new(any))
}
