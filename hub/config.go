package hub

import (
	"errors"
	"maps"
	"net"
	"path/filepath"
	"slices"

	"tendril/hub/api"
	"tendril/hub/channels"
	"tendril/hub/channels/webhook"
	"tendril/internal/blob"
	"tendril/internal/config"
	"tendril/internal/llm"
	"tendril/internal/llm/providers"
	"tendril/internal/suggest"
	"tendril/nodeproto"
)

// ConfigFile is the hub's config, in its home. It need not exist.
const ConfigFile = "tendril.yaml"

var channelTypes = map[string]channels.Opener{
	"webhook": webhook.Open,
}

// settings are the top level of the config. Each section is decoded by its owner.
type settings struct {
	Listen struct {
		HTTP  string `json:"http"`
		Nodes string `json:"nodes"`
	} `json:"listen"`
	// Advertise is where nodes reach the device port, if not at this machine's own addresses.
	Advertise []string         `json:"advertise"`
	Providers []llm.Provider   `json:"providers"`
	Agents    []config.Section `json:"agents"`
	Channels  []config.Section `json:"channels"`
}

func loadSettings(home string) (s settings, err error) {
	file, err := config.Load(filepath.Join(home, ConfigFile), config.Env{Prefix: "TENDRIL", Keys: []string{"listen.http", "listen.nodes"}})
	if err != nil {
		return s, err
	}
	s.Listen.HTTP, s.Listen.Nodes = "127.0.0.1:7420", ":8883"
	if err := file.Decode(&s); err != nil {
		return s, err
	}
	var problems []error
	for key, address := range map[string]string{"http": s.Listen.HTTP, "nodes": s.Listen.Nodes} {
		if _, _, err := net.SplitHostPort(address); err != nil {
			problems = append(problems, file.Key("listen").Key(key).Errorf(`%q is not of the form HOST:PORT, such as 127.0.0.1:7420, or ":8883" for every address`, address))
		}
	}
	for i, address := range s.Advertise {
		problems = append(problems, file.Key("advertise").Index(i).Wrap(api.CheckAddress(address)))
	}
	for i, provider := range s.Providers {
		entry := file.Key("providers").Index(i)
		problems = append(problems, entry.Wrap(errors.Join(nodeproto.CheckName("the id", provider.ID), providers.Check(provider))))
		if slices.ContainsFunc(s.Providers[:i], func(earlier llm.Provider) bool { return earlier.ID == provider.ID }) {
			problems = append(problems, entry.Errorf("another provider has the id %q", provider.ID))
		}
	}
	return s, errors.Join(problems...)
}

func openChannels(entries []config.Section, blobs *blob.Store) (map[string]channels.Sender, error) {
	senders := map[string]channels.Sender{}
	for _, entry := range entries {
		var own struct {
			ID   string `json:"id"`
			Type string `json:"type"`
		}
		if err := entry.Key("type").Decode(&own.Type); err != nil {
			return nil, err
		}
		open := channelTypes[own.Type]
		if open == nil {
			return nil, entry.Key("type").Errorf("unknown type of channel %q%s", own.Type, suggest.Hint(own.Type, slices.Sorted(maps.Keys(channelTypes))))
		}
		sender, err := open(channels.Config{Blobs: blobs, Decode: func(options any) error { return entry.Decode(&own, options) }})
		if err == nil {
			err = nodeproto.CheckName("the id", own.ID)
		}
		if err != nil {
			return nil, entry.Wrap(err)
		} else if senders[own.ID] != nil {
			return nil, entry.Errorf("another channel has the id %q", own.ID)
		}
		senders[own.ID] = sender
	}
	return senders, nil
}
