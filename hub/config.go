package hub

import (
	"errors"
	"net"
	"path/filepath"
	"slices"

	"tendril/hub/api"
	"tendril/internal/config"
	"tendril/internal/llm"
	"tendril/internal/llm/providers"
	"tendril/nodeproto"
)

// ConfigFile is the hub's config, in its home. It need not exist.
const ConfigFile = "tendril.yaml"

// Where a hub listens unless it is told otherwise.
const (
	DefaultHTTP  = "127.0.0.1:7420"
	DefaultNodes = ":8883"
)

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
	History   config.Section   `json:"history"`
	Rules     []config.Section `json:"rules"`
	Alerts    []config.Section `json:"alerts"`
	Timezone  config.Section   `json:"timezone"`
	Position  config.Section   `json:"position"`
	Web       config.Section   `json:"web"`
	Live      config.Section   `json:"live"`
	Announce  config.Section   `json:"announce"`
	Guard     config.Section   `json:"guard"`
}

func loadSettings(home string) (s settings, err error) {
	file, err := config.Load(filepath.Join(home, ConfigFile), config.Env{Prefix: "TENDRIL", Keys: []string{"listen.http", "listen.nodes"}})
	if err != nil {
		return s, err
	}
	var problems []error
	for _, key := range []string{"owners", "bindings"} {
		if section := file.Key(key); section.IsSet() {
			problems = append(problems, section.Errorf("this is not supported yet, since no chat channel is; remove it. The operator's token is always an owner"))
		}
	}
	if problems != nil {
		return s, errors.Join(problems...)
	}
	s.Listen.HTTP, s.Listen.Nodes = DefaultHTTP, DefaultNodes
	if err := file.Decode(&s); err != nil {
		return s, err
	}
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
