package outgoing

import (
	"maps"
	"slices"
	"strings"

	"tendril/hub/channels"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// Directory knows the channels, which may change while letters wait.
type Directory interface {
	Senders() map[string]channels.Sender
	// Owners lists the addresses of the owners' direct chats, the last used first.
	Owners() []string
	// MaySend is asked just before anything is sent. In a cluster it fails once another hub may lead.
	MaySend() error
}

// Address splits "CHANNEL" or "CHANNEL:RECIPIENT", and checks both parts. A chat
// platform's own recipient is an owner.
func (q *Queue) Address(address string) (channel, to string, err error) {
	channel, to, _ = strings.Cut(address, ":")
	senders := q.Senders()
	switch sender := senders[channel].(type) {
	case nil:
		err = nodeproto.Refuse(nodeproto.CodeNotFound, "no channel has the id %.80q%s", channel, suggest.Hint(channel, slices.Sorted(maps.Keys(senders))))
	case channels.Addresser:
		if to == "" && sender.CheckRecipient("") != nil {
			to = q.ownerOn(channel)
		}
		if problem := sender.CheckRecipient(to); problem != nil {
			err = nodeproto.Refuse(nodeproto.CodeBadArgs, "the channel %s: %v", channel, problem)
		}
	}
	return channel, to, err
}

func (q *Queue) ownerOn(channel string) string {
	for _, address := range q.Owners() {
		if to, found := strings.CutPrefix(address, channel+":"); found {
			return to
		}
	}
	return ""
}
