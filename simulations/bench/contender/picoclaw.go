package contender

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"tendril/simulations/rig"
)

// PicoClawVariable names PicoClaw's binary, which no package registry has.
const PicoClawVariable = "PICOCLAW_BIN"

// By default PicoClaw would run one turn at a time.
const picoClawConfig = `{
  "version": 3,
  "gateway": {"host": %q, "port": %s},
  "agents": {"defaults": {"model_name": "scripted", "context_window": %d, "max_tokens": 2048, "max_parallel_turns": 32}},
  "model_list": [{"model_name": "scripted", "model": "openai/scripted", "api_base": %q, "api_keys": ["none"]}],
  "channel_list": {"pico": {"enabled": true, "type": "pico", "settings": {"token": %q}}}
}`

type picoClaw struct {
	t       rig.T
	address string
}

// NewPicoClaw returns a PicoClaw gateway that has not started, or nil if there is no binary.
func NewPicoClaw(t rig.T, model Model) *Gateway {
	binary := os.Getenv(PicoClawVariable)
	if binary == "" {
		return nil
	}
	p, home := picoClaw{t, rig.FreeAddress()}, t.TempDir()
	host, port, _ := net.SplitHostPort(p.address)
	process := rig.NewProcess(t, []string{"HOME=" + home}, binary, "gateway")
	rig.Write(t, filepath.Join(home, ".picoclaw", "config.json"), fmt.Sprintf(picoClawConfig, host, port, model.Window, model.URL, secret))
	process.CLI("onboard").OK() // writes the stock workspace
	return &Gateway{
		Program: newProgram(t, PicoClaw, process, answers("http://"+p.address+"/ready")),
		Open:    p.open,
		Recall: func(ctx context.Context, session, _ string) (string, error) {
			return p.hear(ctx, p.dial(session))
		},
	}
}

func (p picoClaw) open(session string) Say {
	conn := p.dial(session)
	return func(text string) (string, error) {
		ctx, cancel := context.WithTimeout(p.t.Context(), Patience)
		defer cancel()
		if err := wsjson.Write(ctx, conn, params{"type": "message.send", "id": text, "payload": params{"content": text}}); err != nil {
			return "", err
		}
		return p.hear(ctx, conn)
	}
}

func (p picoClaw) dial(session string) *websocket.Conn {
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + secret}}}
	conn, _, err := websocket.Dial(p.t.Context(), "ws://"+p.address+"/pico/ws?session_id="+session, options) //nolint:bodyclose // the library closes it
	rig.Check(p.t, err)
	p.t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// hear returns the next message, passing over typing notices.
func (picoClaw) hear(ctx context.Context, conn *websocket.Conn) (string, error) {
	for {
		var message struct {
			Type    string
			Payload struct{ Content, Message string }
		}
		switch err := wsjson.Read(ctx, conn, &message); {
		case err != nil:
			return "", err
		case message.Type == "error":
			return "", fmt.Errorf("PicoClaw says: %s", message.Payload.Message)
		case message.Type == "message.create":
			return message.Payload.Content, nil
		}
	}
}
