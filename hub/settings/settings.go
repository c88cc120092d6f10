// Package settings reads the outline of the hub's config: its top-level keys and
// its agents. Each section is decoded by the package that it belongs to.
package settings

import (
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"tendril/internal/config"
	"tendril/internal/llm"
	"tendril/internal/llm/providers"
	"tendril/nodeproto"
)

// File is the hub's config, in its home. It need not exist.
const File = "tendril.yaml"

// Path is where the config of the hub in home is.
func Path(home string) string { return filepath.Join(home, File) }

// Where a hub listens unless it is told otherwise.
const (
	DefaultHTTP  = "127.0.0.1:7420"
	DefaultNodes = ":8883"
)

// Hub is the top level of the config.
type Hub struct {
	Home string `json:"-"`
	// Root is the whole file.
	Root config.Section `json:"-"`
	// Agents has at least one. The first answers whatever names no other.
	Agents []Agent `json:"-"`

	Listen struct {
		HTTP  string `json:"http"`
		Nodes string `json:"nodes"`
		// MDNS has the hub answer the nodes that ask their LAN for it.
		MDNS bool `json:"mdns"`
	} `json:"listen"`
	// Advertise is where nodes reach the device port, if not at this machine's own addresses.
	Advertise []string       `json:"advertise"`
	Providers []llm.Provider `json:"providers"`

	// Defaults hold for every agent that does not say otherwise.
	Defaults Faculties `json:"-"`

	Channels  []config.Section `json:"channels"`
	Owners    config.Section   `json:"owners"`
	Bindings  config.Section   `json:"bindings"`
	Session   config.Section   `json:"session"`
	Broadcast config.Section   `json:"broadcast"`
	MCP       config.Section   `json:"mcp"`
	Security  config.Section   `json:"security"`
	Hooks     config.Section   `json:"hooks"`

	History  config.Section   `json:"history"`
	Rules    []config.Section `json:"rules"`
	Alerts   []config.Section `json:"alerts"`
	Timezone config.Section   `json:"timezone"`
	Position config.Section   `json:"position"`
	Web      config.Section   `json:"web"`
	Live     config.Section   `json:"live"`
	Announce config.Section   `json:"announce"`
	Guard    config.Section   `json:"guard"`
	Disk     config.Section   `json:"disk"`
	Cluster  config.Section   `json:"cluster"`
}

// Load reads the config of the hub that lives in home, for a command that looks at it
// from a shell which may lack the hub's secrets. It changes nothing.
func Load(home string) (*Hub, error) {
	return load(home, func(path string) bool {
		return strings.HasPrefix(path, "providers") || strings.Contains(path, "skills.entries") || strings.HasSuffix(path, ".token") ||
			path == "cluster.password"
	})
}

// LoadToRun is [Load] for the hub itself, to which any variable that is not set is an error.
func LoadToRun(home string) (*Hub, error) { return load(home, nil) }

func load(home string, spared func(path string) bool) (*Hub, error) {
	root, err := config.Load(Path(home), config.Env{Prefix: "TENDRIL", Keys: []string{"listen.http", "listen.nodes"}, Spared: spared})
	if err != nil {
		return nil, err
	}
	return Read(home, root)
}

// Read is [Load] for a config that has been parsed already.
func Read(home string, root config.Section) (*Hub, error) {
	h := &Hub{Home: home, Root: root}
	h.Listen.HTTP, h.Listen.Nodes, h.Listen.MDNS = DefaultHTTP, DefaultNodes, true
	if err := h.usePorts(); err != nil {
		return nil, err
	}
	var listed struct {
		Agents []config.Section `json:"agents"`
	}
	if err := root.Decode(h, &h.Defaults, &listed); err != nil {
		return nil, err
	}
	return h, errors.Join(h.checkListeners(), h.checkProviders(), h.readAgents(listed.Agents))
}

func (h *Hub) checkListeners() (err error) {
	for key, address := range map[string]string{"http": h.Listen.HTTP, "nodes": h.Listen.Nodes} {
		if _, _, malformed := net.SplitHostPort(address); malformed != nil {
			err = errors.Join(err, h.Root.Key("listen").Key(key).Errorf(`%q is not of the form HOST:PORT, such as 127.0.0.1:7420, or ":8883" for every address`, address))
		}
	}
	return err
}

func (h *Hub) checkProviders() (err error) {
	for i, provider := range h.Providers {
		entry := h.Root.Key("providers").Index(i)
		if !entry.LacksVariable() { // or it is for the hub to judge
			err = errors.Join(err, entry.Wrap(errors.Join(nodeproto.CheckName("the id", provider.ID), providers.Check(provider))))
		}
		if slices.ContainsFunc(h.Providers[:i], func(earlier llm.Provider) bool { return earlier.ID == provider.ID }) {
			err = errors.Join(err, entry.Errorf("another provider has the id %q", provider.ID))
		}
	}
	return err
}
