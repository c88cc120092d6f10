package ntfy_test

import (
	"strings"
	"testing"

	"tendril/hub/channels"
	"tendril/hub/channels/channeltest"
	"tendril/hub/channels/ntfy"
)

func TestBadOptionsAreRefusedWithoutQuotingSecrets(t *testing.T) {
	for options, want := range map[string]string{
		`topic: s3cret`: "url must start",
		`url: "https://ntfy.example.com", topic: s3cret/x`: "a topic is",
		`url: "https://ntfy.example.com", tokn: s3cret`:    `did you mean "token"?`,
	} {
		if _, err := channeltest.Try(t, ntfy.Open, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v; want %s", options, err, want)
		}
	}
}

func TestRecipientIsATopic(t *testing.T) {
	server := channeltest.Open(t, ntfy.Open, `url: "https://ntfy.example.com"`).(channels.Addresser)
	for to, valid := range map[string]bool{"": false, "../v1/account": false, "a,b": false, "my_topic-1": true} {
		if err := server.CheckRecipient(to); (err == nil) != valid {
			t.Errorf("%q: %v", to, err)
		}
	}
}
