package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"tendril/hub/channels"
	"tendril/hub/channels/botapi"
	"tendril/internal/lazy"
)

// namesWithin leaves time to acknowledge within Slack's three seconds.
const namesWithin = 1500 * time.Millisecond

var (
	tags      = lazy.Regexp(`<[^<>]+>`)
	unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

type message struct {
	Subtype, Channel, User, Username, Text, TS string

	ChannelType string `json:"channel_type"`
	Thread      string `json:"thread_ts"`
	ThreadOwner string `json:"parent_user_id"`
	BotID       string `json:"bot_id"`
	Files       []struct {
		Name, Mimetype, Subtype string
		Size                    int64
		URL                     string `json:"url_private"`
	}
}

// thread is empty for the message that a thread hangs from.
func (m message) thread() string {
	if m.Thread == m.TS {
		return ""
	}
	return m.Thread
}

func chat(channel, user, thread string, amongFew bool) channels.Chat {
	switch {
	case strings.HasPrefix(channel, "D"):
		return channels.Chat{Kind: channels.Direct, ID: user, Thread: thread}
	case amongFew:
		return channels.Chat{Kind: channels.Group, ID: channel, Thread: thread}
	}
	return channels.Chat{Kind: channels.Channel, ID: channel, Thread: thread}
}

// event leaves out app_mention, which repeats a message.
func (c *connection) event(ctx context.Context, payload []byte) error {
	var kind struct{ Event struct{ Type string } }
	if !c.decode(payload, &kind) {
		return nil
	}
	switch kind.Event.Type {
	case "app_uninstalled":
		return fmt.Errorf("%w: the app was uninstalled", channels.ErrRevoked)
	case "message":
		var callback struct {
			Team  string `json:"team_id"`
			Event message
		}
		if c.decode(payload, &callback) {
			return c.receive(ctx, callback.Team, callback.Event)
		}
	}
	return nil
}

func (c *connection) receive(ctx context.Context, team string, m message) error {
	own := m.User == c.me.UserID || m.BotID != "" && m.BotID == c.me.BotID
	if own || !slices.Contains([]string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}, m.Subtype) {
		return nil
	}
	naming, cancel := context.WithTimeout(ctx, namesWithin)
	defer cancel()
	from := channels.Person{ID: cmp.Or(m.User, m.BotID), Verified: true, Name: m.Username, Bot: m.BotID != "" || m.User == "USLACKBOT"}
	if m.User != "" {
		from.Name = c.name(naming, m.User)
	}
	in := channels.Message{ID: m.TS, Chat: chat(m.Channel, from.ID, m.thread(), m.ChannelType == "mpim"), Team: team, From: from}
	in.Text, in.Mentioned = c.readable(naming, m.Text)
	in.Mentioned = in.Mentioned || m.ThreadOwner == c.me.UserID
	if seconds, err := strconv.ParseFloat(m.TS, 64); err == nil {
		in.Time = time.Unix(int64(seconds), 0)
	}
	for _, file := range m.Files {
		in.Attachments = append(in.Attachments, channels.Attachment{
			Name: file.Name, Type: file.Mimetype, Size: file.Size, Voice: file.Subtype == "slack_audio", Open: c.site.Opener(file.URL),
		})
	}
	return c.host.Receive(ctx, in)
}

// command takes "/tendril status" for "/status", since Slack keeps such names for itself.
func (c *connection) command(ctx context.Context, payload []byte) error {
	var s struct {
		Text        string
		Trigger     string `json:"trigger_id"`
		Team        string `json:"team_id"`
		Channel     string `json:"channel_id"`
		ChannelName string `json:"channel_name"`
		User        string `json:"user_id"`
		UserName    string `json:"user_name"`
	}
	if !c.decode(payload, &s) {
		return nil
	}
	return c.host.Receive(ctx, channels.Message{
		ID: s.Trigger, Chat: chat(s.Channel, s.User, "", strings.HasPrefix(s.ChannelName, "mpdm-")), Team: s.Team,
		From: channels.Person{ID: s.User, Verified: true, Name: s.UserName}, Mentioned: true,
		Text: "/" + cmp.Or(strings.TrimLeft(unescaper.Replace(s.Text), "/ "), "help"),
	})
}

// press hands in a press, and returns what shows its notice.
func (c *connection) press(ctx context.Context, payload []byte) (tell func()) {
	var p struct {
		Type          string
		Trigger       string `json:"trigger_id"`
		User, Channel struct{ ID, Name string }
		Message       message
		Actions       []struct{ Value string }
	}
	if !c.decode(payload, &p) || p.Type != "block_actions" || len(p.Actions) == 0 {
		return func() {}
	}
	notice := c.host.Press(ctx, channels.Press{
		ID: p.Trigger, Chat: chat(p.Channel.ID, p.User.ID, p.Message.thread(), strings.HasPrefix(p.Channel.Name, "mpdm-")),
		From: channels.Person{ID: p.User.ID, Verified: true, Name: p.User.Name}, Data: p.Actions[0].Value,
	})
	return func() {
		ctx, cancel := context.WithTimeout(ctx, botapi.Patience)
		defer cancel()
		for _, text := range c.Traits().Quote(notice) {
			if _, err := c.api.PostEphemeralContext(ctx, p.Channel.ID, p.User.ID, slack.MsgOptionText(text.Text, false), slack.MsgOptionTS(p.Message.thread())); err != nil {
				c.log.Warn("cannot answer a press", "error", err)
			}
		}
	}
}

// readable writes out Slack's tags, such as <@U1> and <https://example.com|this>.
func (c *connection) readable(ctx context.Context, text string) (_ string, mentioned bool) {
	text = tags().ReplaceAllStringFunc(text, func(tag string) string {
		target, label, _ := strings.Cut(tag[1:len(tag)-1], "|")
		switch {
		case target == "@"+c.me.UserID:
			mentioned = true
			return ""
		case strings.HasPrefix(target, "@"):
			return "@" + cmp.Or(label, c.name(ctx, target[1:]), target[1:])
		case strings.HasPrefix(target, "#"):
			return "#" + cmp.Or(label, target[1:])
		case strings.HasPrefix(target, "!"):
			return cmp.Or(label, "@"+target[1:])
		case label == "" || label == target:
			return target
		case strings.HasSuffix(target, "://"+label), strings.HasSuffix(target, ":"+label): // Slack made the link itself
			return label
		}
		return label + " (" + target + ")"
	})
	return strings.TrimSpace(unescaper.Replace(text)), mentioned
}

// name is empty if Slack does not tell it in time, or at all.
func (c *connection) name(ctx context.Context, user string) string {
	name, _ := c.names.Get(user, func() (string, error) {
		info, err := c.api.GetUserInfoContext(ctx, user)
		if err == nil {
			return cmp.Or(info.Profile.DisplayName, info.RealName, info.Name), nil
		} else if errors.Is(sorted(err), channels.ErrRejected) {
			return "", nil
		}
		return "", err
	})
	return name
}
