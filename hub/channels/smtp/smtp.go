// Package smtp sends letters as mail.
package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"

	"tendril/hub/channels"
	"tendril/internal/blob"
)

// The ways to secure a connection.
const (
	startTLS = "starttls"
	implicit = "implicit"
	none     = "none"
)

type server struct {
	Host     string `json:"host"`
	Port     int    `json:"port"`
	TLS      string `json:"tls"`
	Username string `json:"username"`
	Password string `json:"password"`
	From     string `json:"from"`
	To       string `json:"to"`

	domain string // of From
	blobs  *blob.Store
}

// Open implements [channels.Opener].
func Open(config channels.Config) (channels.Sender, error) {
	s := &server{blobs: config.Blobs}
	if err := config.Decode(s); err != nil {
		return nil, err
	}
	if s.TLS = strings.ToLower(s.TLS); s.TLS == "" && s.Port == 465 {
		s.TLS = implicit
	}
	s.TLS = cmp.Or(s.TLS, startTLS)
	usualPort, known := map[string]int{startTLS: 587, implicit: 465, none: 25}[s.TLS]
	s.Port = cmp.Or(s.Port, usualPort)
	from, err := netmail.ParseAddress(s.From)
	switch {
	case s.Host == "" || strings.ContainsAny(s.Host, ":/@ ") && net.ParseIP(s.Host) == nil:
		return nil, errors.New("host must be a name or an address alone, such as smtp.example.com; the port has a key of its own")
	case !known:
		return nil, fmt.Errorf("tls is %.40q; choose from starttls, implicit, none", s.TLS)
	case s.Port < 1 || s.Port > 65535:
		return nil, errors.New("port must be from 1 to 65535")
	case (s.Username == "") != (s.Password == ""):
		return nil, errors.New("username and password go together")
	case s.Username != "" && s.TLS == none && !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, s.Host):
		return nil, errors.New("with tls: none the password would cross the network in the clear; use starttls or implicit")
	case err != nil:
		return nil, fmt.Errorf("from is %.80q, which is not a mail address", s.From)
	}
	s.domain = from.Address[strings.LastIndex(from.Address, "@")+1:]
	if s.To != "" {
		err = s.CheckRecipient("")
	}
	return s, err
}

func (s *server) CheckRecipient(to string) error {
	if to = cmp.Or(to, s.To); to == "" {
		return errors.New(`it has no recipient of its own; give it "to", or write CHANNEL:ADDRESS`)
	} else if _, err := netmail.ParseAddress(to); err != nil {
		return fmt.Errorf("%.80q is not one mail address", to)
	}
	return nil
}

func (s *server) Send(ctx context.Context, letter channels.Letter) error {
	message, err := s.compose(letter)
	if err != nil {
		return fmt.Errorf("%w: %w", channels.ErrRejected, err)
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := mail.NewClient(s.Host, s.options(ctx)...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, message)
	}
	switch code := replyCode(err); {
	case message.IsDelivered(): // a failed goodbye is no reason to send it again
		return nil
	case code == 552 && len(letter.Media) > 0: // too large
		letter.Media = nil
		return s.Send(ctx, letter)
	case code >= 500:
		return fmt.Errorf("%w: %w", channels.ErrRejected, err)
	}
	return err
}

func (s *server) options(ctx context.Context) []mail.Option {
	policy, dial := mail.NoTLS, new(net.Dialer).DialContext
	switch s.TLS {
	case startTLS:
		policy = mail.TLSMandatory
	case implicit:
		dial = new(tls.Dialer).DialContext
	}
	options := []mail.Option{
		mail.WithTLSPolicy(policy), mail.WithPort(s.Port),
		// The library heeds a context only while it dials.
		mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(dialing, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}),
	}
	if s.Username != "" {
		options = append(options, mail.WithUsername(s.Username), mail.WithPassword(s.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	return options
}

// replyCode is the code with which the server refused, or zero.
func replyCode(err error) int {
	if refusal, ok := errors.AsType[*mail.SendError](err); ok {
		return refusal.ErrorCode()
	} else if refusal, ok := errors.AsType[*textproto.Error](err); ok {
		return refusal.Code
	}
	return 0
}
