package mattermost

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"time"

	"tendril/hub/channels"
	"tendril/hub/channels/botapi"
	"tendril/internal/lazy"
)

// A name may hold dots, but one at its end belongs to the sentence.
var mentions = lazy.Regexp(`\B@[\w.-]*[\w-]`)

type posted struct {
	// Post is JSON within a string.
	Post        string
	ChannelType string `json:"channel_type"`
	Sender      string `json:"sender_name"`
	Team        string `json:"team_id"`
}

type post struct {
	ID, Type, Message string

	User     string `json:"user_id"`
	Channel  string `json:"channel_id"`
	Root     string `json:"root_id"`
	Millis   int64  `json:"create_at"`
	Props    map[string]any
	Metadata struct {
		Files []struct {
			ID, Name string
			Type     string `json:"mime_type"`
			Size     int64
		}
	}
}

func (p post) marked(prop string) bool { return p.Props[prop] == "true" || p.Props[prop] == true }

func (c *connection) receive(ctx context.Context, data []byte) error {
	var event posted
	var p post
	if err := errors.Join(json.Unmarshal(data, &event), json.Unmarshal([]byte(event.Post), &p)); err != nil {
		c.log.Warn("ignoring a post that cannot be read", "error", err)
		return nil
	} else if p.User == c.self.ID || strings.HasPrefix(p.Type, "system_") {
		return nil
	}
	// A webhook's post bears the id of whoever made the hook, though anyone may have sent it.
	hooked := p.marked("from_webhook")
	in := channels.Message{
		ID: p.ID, Chat: channels.Chat{Kind: channels.Channel, ID: p.Channel, Thread: p.Root}, Team: event.Team, Time: time.UnixMilli(p.Millis),
		From: channels.Person{ID: p.User, Verified: !hooked, Name: strings.TrimPrefix(event.Sender, "@"), Bot: hooked || p.marked("from_bot") || p.marked("from_plugin")},
	}
	switch event.ChannelType {
	case "D":
		in.Chat.Kind, in.Chat.ID = channels.Direct, p.User
	case "G":
		in.Chat.Kind = channels.Group
	}
	in.Text, in.Mentioned = c.readable(p.Message)
	if p.Root != "" {
		root := c.root(ctx, p.Root)
		in.Quote, in.Mentioned = root.Message, in.Mentioned || root.User == c.self.ID
	}
	for _, file := range p.Metadata.Files {
		in.Attachments = append(in.Attachments, channels.Attachment{
			Name: file.Name, Type: file.Type, Size: file.Size, Voice: p.Type == "custom_voice", Open: c.api.Opener(c.api.URL + "/files/" + url.PathEscape(file.ID)),
		})
	}
	return c.host.Receive(ctx, in)
}

// readable does not go by the server's list of those mentioned, which counts @channel.
func (c *connection) readable(text string) (_ string, mentioned bool) {
	text = mentions().ReplaceAllStringFunc(text, func(mention string) string {
		if !strings.EqualFold(mention[1:], c.self.Username) {
			return mention
		}
		mentioned = true
		return ""
	})
	return strings.TrimSpace(text), mentioned
}

// root is the post that a thread hangs from. The message is worth having without it.
func (c *connection) root(ctx context.Context, id string) (root post) {
	ctx, cancel := context.WithTimeout(ctx, botapi.Patience)
	defer cancel()
	if err := c.api.Get(ctx, "/posts/"+url.PathEscape(id), &root); err != nil {
		c.log.Debug("cannot read the start of a thread", "error", err)
	}
	return root
}
