package channels

import (
	"testing"

	"tendril/internal/fuzztest"
)

func FuzzChat(f *testing.F) {
	fuzztest.Run(f, func(t *testing.T, text string) {
		for _, chat := range []Chat{ParseChat(text), {Kind: Direct, ID: text}, {Kind: Group, ID: text, Topic: text, Thread: text}} {
			if again := ParseChat(chat.String()); again != chat {
				t.Errorf("%+v is written %q, and comes back as %+v", chat, chat.String(), again)
			}
		}
	}, "group:-100:topic:7:thread:9", "@owner:example.com", "group", "a:thread", "50%3A")
}
