package matrix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"tendril/hub/channels"
	"tendril/internal/lazy"
)

// content is a message. Its buttons travel with it, so they outlive a restart.
type content struct {
	event.MessageEventContent
	NewContent *content          `json:"m.new_content,omitempty"`
	Buttons    []channels.Button `json:"tendril.buttons,omitempty"`
}

// contentOf reads an event as it now stands, after any edit by its author.
func contentOf(e *event.Event) (c content) {
	if edit := e.Unsigned.Relations.GetLatestEdit(); edit != nil && edit.Sender == e.Sender {
		if json.Unmarshal(edit.Content.VeryRaw, &c) == nil && c.NewContent != nil {
			return *c.NewContent
		}
	}
	c, _ = written(e) // what is malformed has no text and no buttons to speak of
	return c
}

// written reads an event as it was sent.
func written(e *event.Event) (c content, ok bool) {
	ok = json.Unmarshal(e.Content.VeryRaw, &c) == nil
	if c.RelatesTo.GetReplyTo() != "" { // older clients begin with a copy of what they answer
		c.Body, c.FormattedBody = event.TrimReplyFallbackText(c.Body), event.TrimReplyFallbackHTML(c.FormattedBody)
	}
	return c, ok
}

func (s *session) hear(ctx context.Context, e *event.Event) error {
	if e.Sender == s.api.UserID {
		return nil
	}
	switch c, ok := written(e); e.Type.Type {
	case event.StateMember.Type:
		if membership(&e.Content) == event.MembershipLeave {
			return s.leaveIfAlone(ctx, e.RoomID)
		}
	case event.EventEncrypted.Type:
		return s.warnOfEncryption(ctx, e)
	case event.EventReaction.Type:
		if ok && c.RelatesTo.GetAnnotationID() != "" {
			return s.press(ctx, e, c.RelatesTo)
		}
	case event.EventMessage.Type, event.EventSticker.Type:
		if ok && c.RelatesTo.GetReplaceID() == "" && (c.Body != "" || c.URL != "") {
			return s.receive(ctx, e, c)
		}
	}
	return nil
}

func (s *session) chatOf(ctx context.Context, e *event.Event, thread id.EventID) (channels.Chat, error) {
	direct, err := s.isDirect(ctx, e.RoomID, e.Sender)
	if !direct {
		return channels.Chat{Kind: channels.Group, ID: string(e.RoomID), Thread: string(thread)}, err
	}
	return channels.Chat{Kind: channels.Direct, ID: string(e.Sender), Thread: string(thread)}, s.prefer(ctx, e.Sender, e.RoomID)
}

func author(e *event.Event) channels.Person {
	return channels.Person{ID: string(e.Sender), Verified: true, Name: e.Sender.Localpart()}
}

func (s *session) receive(ctx context.Context, e *event.Event, c content) error {
	chat, err := s.chatOf(ctx, e, c.RelatesTo.GetThreadParent())
	if err != nil {
		return err
	}
	m := channels.Message{ID: string(e.ID), Chat: chat, From: author(e), Time: time.UnixMilli(e.Timestamp)}
	m.From.Bot = c.MsgType == event.MsgNotice
	if c.URL != "" {
		m.Attachments = []channels.Attachment{s.attachment(c)}
		if c.FileName == "" || c.FileName == c.Body { // otherwise the body is a caption
			c.Body = ""
		}
	}
	m.Text, m.Mentioned = s.unmention(c)
	switch c.MsgType {
	case event.MsgEmote:
		m.Text = "* " + m.From.Name + " " + m.Text
	case event.MsgLocation:
		m.Text = "[Location " + c.GeoURI + "] " + m.Text
	}
	if answered := c.RelatesTo.GetNonFallbackReplyTo(); answered != "" {
		if earlier, err := s.api.GetEvent(ctx, e.RoomID, answered); err == nil {
			m.Quote, m.Mentioned = contentOf(earlier).Body, m.Mentioned || earlier.Sender == s.api.UserID
		} else if ctx.Err() != nil {
			return err
		}
	}
	return s.host.Receive(ctx, m)
}

func (s *session) attachment(c content) channels.Attachment {
	file := channels.Attachment{Name: cmp.Or(c.FileName, c.Body), Voice: c.MSC3245Voice != nil}
	if c.Info != nil {
		file.Type, file.Size = c.Info.MimeType, int64(c.Info.Size)
	}
	file.Open = func(ctx context.Context) (io.ReadCloser, error) {
		address, err := c.URL.Parse()
		if err != nil || !mediaAddress().MatchString(string(c.URL)) {
			return nil, errors.New("the file's address is not of the form mxc://SERVER/ID")
		}
		response, err := s.api.Download(ctx, address)
		if err != nil {
			return nil, s.sort(err)
		}
		return response.Body, nil
	}
	return file
}

var (
	mediaAddress = lazy.Regexp(`^mxc://[\w\[][\w.:\[\]-]*/[\w-]+$`)
	// A mention is a link to the person, in the HTML and with some clients in the body too.
	pill         = lazy.Regexp(`<a [^>]*href=["']https://matrix\.to/#/([^"'?]+)[^>]*>([^<]*)</a>`)
	markdownPill = lazy.Regexp(`^\[[^\]]*\]\(https://matrix\.to/#/([^)?]+)[^)]*\)`)
)

func (s *session) isLinkToMe(escaped string) bool {
	person, _ := url.PathUnescape(escaped)
	return person == string(s.api.UserID)
}

// unmention goes by m.mentions, and by the text only for clients that send none, or where
// it begins with the account's name and a colon. It removes that beginning.
func (s *session) unmention(c content) (text string, mentioned bool) {
	text, me := strings.TrimSpace(c.Body), s.api.UserID
	names := []string{string(me), "@" + me.Localpart(), s.name, me.Localpart()}
	linked := false
	for _, link := range pill().FindAllStringSubmatch(c.FormattedBody, 20) {
		if s.isLinkToMe(link[1]) {
			names, linked = slices.Insert(names, 0, html.UnescapeString(link[2])), true
		}
	}
	if link := markdownPill().FindStringSubmatch(text); link != nil && s.isLinkToMe(link[1]) {
		names, linked = slices.Insert(names, 0, link[0]), true
	}
	mentioned = c.Mentions.Has(me) || c.Mentions == nil && (linked || slices.Contains(strings.Fields(text), string(me)))
	for _, name := range names {
		if name == "" || len(text) < len(name) || !strings.EqualFold(text[:len(name)], name) {
			continue
		}
		rest := text[len(name):]
		if strings.HasPrefix(rest, ": ") || mentioned && (rest == "" || rest == ":" || strings.ContainsAny(rest[:1], ", \n")) {
			return strings.TrimLeft(rest, ":, \n"), true
		}
	}
	return text, mentioned
}

// press takes a reaction to one of the account's own messages for a tap, if it is a button's label.
func (s *session) press(ctx context.Context, e *event.Event, reaction *event.RelatesTo) error {
	question, err := s.api.GetEvent(ctx, e.RoomID, reaction.EventID)
	if err != nil || question.Sender != s.api.UserID {
		return err
	}
	first, _ := written(question)
	now := contentOf(question)
	at := slices.IndexFunc(now.Buttons, func(b channels.Button) bool { return b.Label == reaction.Key })
	if at < 0 {
		return nil
	}
	chat, err := s.chatOf(ctx, e, first.RelatesTo.GetThreadParent())
	if err != nil {
		return err
	}
	notice := s.host.Press(ctx, channels.Press{ID: string(e.ID), Chat: chat, From: author(e), Data: now.Buttons[at].Data})
	if notice != "" && s.notices.Allow(string(e.Sender)) {
		s.notify(ctx, e, notice, relation(chat, string(question.ID)))
	}
	return nil
}

func (s *session) warnOfEncryption(ctx context.Context, e *event.Event) error {
	direct, err := s.isDirect(ctx, e.RoomID, e.Sender)
	m := channels.Message{Chat: channels.Chat{Kind: channels.Group, ID: string(e.RoomID)}, From: author(e)}
	if direct {
		m.Chat = channels.Chat{Kind: channels.Direct, ID: m.From.ID}
	}
	text := "I cannot read encrypted messages, so I will not answer in this room."
	switch {
	case err != nil, !s.host.Answers(m):
		return err
	case !direct && s.groupWarnings.Allow(string(e.RoomID)):
		s.notify(ctx, e, text+" Invite me to a room that has encryption turned off.", nil)
	case direct && s.directWarnings.Allow(string(e.RoomID)):
		if room, err := s.directRoom(ctx, e.Sender); err == nil {
			text += " Write to me in this one, which is not encrypted, and to which you have been invited: " + room.URI(s.api.UserID.Homeserver()).MatrixToURL()
		}
		s.notify(ctx, e, text, nil)
	}
	return nil
}

// notify says something of the adapter's own in answer to an event, once. It may fail unseen.
func (s *session) notify(ctx context.Context, cause *event.Event, text string, relates *event.RelatesTo) {
	notice := event.MessageEventContent{MsgType: event.MsgNotice, Body: text, Mentions: &event.Mentions{}, RelatesTo: relates}
	if _, err := s.send(ctx, cause.RoomID, event.EventMessage, notice, "notice", string(cause.ID)); err != nil {
		s.log.Warn("cannot send a notice on Matrix", "room", cause.RoomID, "error", err)
	}
}
