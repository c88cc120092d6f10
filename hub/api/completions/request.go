package completions

import (
	"bytes"
	"crypto/rand"
	"strings"

	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/internal/llm/openai/wire"
	"tendril/nodeproto"
)

// request has the fields that matter here. Sampling settings are the agent's
// own business, and are ignored.
type request struct {
	wire.Request
	User       string `json:"user"`
	ToolChoice any    `json:"tool_choice"`
	N          int    `json:"n"`
}

func badRequest(format string, args ...any) error {
	return nodeproto.Refuse(nodeproto.CodeBadRequest, format, args...)
}

// message turns a request into the hub's terms. With a user, the hub keeps the
// history and reads only the last message; without, the request is the whole history.
func (s Server) message(r request) (turn.Message, error) {
	message := turn.Message{Session: turn.Session{Agent: r.Model, Name: r.User}, NoTools: r.ToolChoice == "none"}
	last := len(r.Messages) - 1
	switch {
	case last < 0 || r.Messages[last].Role != llm.User:
		return message, badRequest("messages must end with one whose role is user")
	case len(r.Tools) > 0 && !message.NoTools:
		return message, badRequest("the agent has tools of its own, and cannot take the client's")
	case r.N > 1:
		return message, badRequest("n must be 1")
	case r.User == "":
		message.Session.Name = "once-" + strings.ToLower(rand.Text())
	}
	for i, m := range r.Messages {
		instructs := m.Role == llm.System || m.Role == "developer"
		if r.User != "" && i < last && !instructs {
			continue
		}
		remark, err := s.remark(m)
		switch {
		case err != nil:
			return message, err
		case instructs:
			message.Instructions = strings.TrimSpace(message.Instructions + "\n" + remark.Text)
		case i == last:
			message.Text, message.Images = remark.Text, remark.Images
		case remark.Role == llm.User || remark.Role == llm.Assistant:
			message.Earlier = append(message.Earlier, remark)
		default:
			return message, badRequest("messages with the role %.40q are not supported", m.Role)
		}
	}
	return message, nil
}

func (s Server) remark(m wire.Message) (turn.Remark, error) {
	remark := turn.Remark{Role: m.Role, Text: m.Content.Text}
	if m.Content.Skipped != "" {
		return remark, badRequest("content of the type %.40q is not supported", m.Content.Skipped)
	}
	for _, image := range m.Content.Images {
		file, err := s.Blobs.Put(bytes.NewReader(image.Data), image.Type)
		if err != nil {
			return remark, err
		}
		remark.Images = append(remark.Images, file)
	}
	return remark, nil
}
