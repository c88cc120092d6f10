package completions

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"strings"

	"tendril/hub/turn"
	"tendril/internal/llm"
	"tendril/nodeproto"
)

// request has the fields that matter here. Sampling settings are the agent's
// own business, and are ignored.
type request struct {
	Model         string `json:"model"`
	User          string `json:"user"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools      []json.RawMessage `json:"tools"`
	ToolChoice any               `json:"tool_choice"`
	N          int               `json:"n"`
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

// content is either one string or a list of parts.
type content []part

func (c *content) UnmarshalJSON(raw []byte) error {
	if raw[0] != '"' {
		return json.Unmarshal(raw, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(raw, &(*c)[0].Text)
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
	case last < 0 || r.Messages[last].Role != "user":
		return message, badRequest("messages must end with one whose role is user")
	case len(r.Tools) > 0 && !message.NoTools:
		return message, badRequest("the agent has tools of its own, and cannot take the client's")
	case r.N > 1:
		return message, badRequest("n must be 1")
	case r.User == "":
		message.Session.Name = "once-" + strings.ToLower(rand.Text())
	}
	for i, m := range r.Messages {
		instructs := m.Role == "system" || m.Role == "developer"
		if r.User != "" && i < last && !instructs {
			continue
		}
		remark, err := s.remark(llm.Role(m.Role), m.Content)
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

func (s Server) remark(role llm.Role, parts content) (turn.Remark, error) {
	remark := turn.Remark{Role: role}
	var texts []string
	for _, p := range parts {
		switch p.Type {
		case "text":
			texts = append(texts, p.Text)
		case "image_url":
			header, data, found := strings.Cut(p.ImageURL.URL, ";base64,")
			if !found || !strings.HasPrefix(header, "data:image/") {
				return remark, badRequest("a picture must be a data:image/...;base64 URL: the hub fetches nothing")
			}
			image, err := s.Blobs.Put(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)), strings.TrimPrefix(header, "data:"))
			if err != nil {
				return remark, badRequest("cannot take the picture: %v", err)
			}
			remark.Images = append(remark.Images, image)
		default:
			return remark, badRequest("content of the type %.40q is not supported", p.Type)
		}
	}
	remark.Text = strings.Join(texts, "\n")
	return remark, nil
}
