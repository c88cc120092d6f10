package smtp_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/smtp"
)

func TestBadOptionsAreRefused(t *testing.T) {
	const good = "host: smtp.example.com, from: hub@example.com, "
	for options, want := range map[string]string{
		`host: "smtp.example.com:587", from: hub@example.com`: "the port has a key of its own",
		`host: smtp.example.com`:                              "not a mail address",
		good + `tls: ssl`:                                     "choose from",
		good + `port: 70000`:                                  "port must be",
		good + `password: s3cret`:                             "go together",
		good + `tls: none, username: hub, password: s3cret`:   "in the clear",
		good + `to: "a@example.com\r\nBcc: b@example.com"`:    "not one mail address",
	} {
		if _, err := channeltest.Try(t, smtp.Open, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v; want %s", options, err, want)
		}
	}
}

func TestSilentServerIsLeftWhenTheContextEnds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		if conn, err := listener.Accept(); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = conn.Write([]byte("220 ready\r\n"))
			_, _ = conn.Read(make([]byte, 1))
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	sender := channeltest.Open(t, smtp.Open, "host: 127.0.0.1, from: hub@example.com, to: owner@example.com, port: "+port)
	if err := sender.Send(ctx, channels.Letter{ID: "1", Text: "hello"}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Send gives %v", err)
	}
}
