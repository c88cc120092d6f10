package edge

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tendril/edge/devices"
	"tendril/edge/link"
	"tendril/edge/outbox"
	"tendril/firmware-tools/release"
	"tendril/internal/config"
	"tendril/internal/guardfile"
	"tendril/internal/keys"
	"tendril/internal/schedule"
	"tendril/nodeproto"
	"tendril/sensors"
)

// ConfigFile is the node's own file, in its home. It need not exist.
const ConfigFile = "edge.yaml"

// settings are the top level of the config. Each section is decoded by its owner.
type settings struct {
	Labels  []string         `json:"labels"`
	Devices []config.Section `json:"devices"`
	Guard   struct {
		Rules []nodeproto.Rule `json:"rules,omitempty"`
		// Owners are public keys, in base64. With any, the hub's own grants count for nothing.
		Owners []string `json:"owners"`
		// Sandbox adjusts what a confined system.run may reach.
		Sandbox struct {
			Hidden   []string `json:"hidden,omitempty"`
			Writable []string `json:"writable,omitempty"`
			Network  bool     `json:"network,omitempty"`
		} `json:"sandbox,omitzero"`
	} `json:"guard"`
	// Trust lists the minisign public keys whose releases and pushed configs the node takes.
	Trust struct {
		Releases []string `json:"releases,omitempty"`
		Config   []string `json:"config"`
	} `json:"trust"`
	Log      config.Section     `json:"log"`
	Link     config.Section     `json:"link"`
	Reflexes []config.Section   `json:"reflexes"`
	Announce config.Section     `json:"announce"`
	Timezone string             `json:"timezone"`
	Position *schedule.Position `json:"position"`
	// TrustClock takes the system's date even when nothing keeps it right.
	TrustClock bool `json:"trustClock"`
	Outbox     struct {
		MaxSize config.Size `json:"maxSize"`
	} `json:"outbox"`

	file   config.Section
	owners []*ecdsa.PublicKey
	link   link.Settings
	// releaseKeys and configKeys are those of Trust.
	releaseKeys, configKeys release.Keys
}

func loadSettings(home string) (settings, error) {
	file, err := config.Load(filepath.Join(home, ConfigFile), config.Env{})
	if err != nil {
		return settings{}, err
	}
	return decodeSettings(file)
}

func decodeSettings(file config.Section) (s settings, err error) {
	s.file = file
	s.Outbox.MaxSize = outbox.DefaultLimit
	if err := s.file.Decode(&s); err != nil {
		return s, err
	}
	var problems []error
	for i, label := range s.Labels {
		problems = append(problems, s.file.Key("labels").Index(i).Wrap(nodeproto.CheckName("the label", label)))
	}
	for i, text := range s.Guard.Owners {
		der, _ := base64.StdEncoding.DecodeString(text) // what is no base64 is no key
		key, err := keys.ParsePublic(der)
		if s.owners = append(s.owners, key); err != nil {
			problems = append(problems, s.file.Key("guard").Key("owners").Index(i).Errorf("this is not a public key as `tendril approvals keygen` prints it"))
		}
	}
	trusted := func(name string, texts []string) (all release.Keys) {
		for i, text := range texts {
			key, err := release.ParseKeys(text)
			all, problems = append(all, key...), append(problems, s.file.Key("trust").Key(name).Index(i).Wrap(err))
		}
		return all
	}
	s.releaseKeys, s.configKeys = trusted("releases", s.Trust.Releases), trusted("config", s.Trust.Config)
	_, _, err = schedule.Locate(s.file.Key("timezone"), s.file.Key("position"))
	problems = append(problems, err)
	s.link, err = link.ReadSettings(s.Link)
	problems = append(problems, err)
	if s.Outbox.MaxSize < outbox.MinLimit {
		problems = append(problems, s.file.Key("outbox").Key("maxSize").Errorf("the least is %d KiB", outbox.MinLimit>>10))
	}
	return s, errors.Join(problems...)
}

// LinkSettings reads only the link section of the config in home, for joining: that comes
// before the rest need be right. With an error it returns the defaults.
func LinkSettings(home string) (link.Settings, error) {
	file, err := config.Load(filepath.Join(home, ConfigFile), config.Env{Spared: func(path string) bool { return !strings.HasPrefix(path, "link") }})
	if err != nil {
		return link.Defaults, err
	}
	return link.ReadSettings(file.Key("link"))
}

// ownerKeys are the owners' keys as the manifest lists them.
func (s settings) ownerKeys() (all [][]byte) {
	for _, key := range s.owners {
		der, _ := x509.MarshalPKIXPublicKey(key) // it was parsed from that form
		all = append(all, der)
	}
	return all
}

// zone names the node's time zone, so that the hub can replay its reflexes.
func (s settings) zone() string {
	if s.Timezone != "" {
		return s.Timezone
	} else if name := time.Local.String(); name != "Local" {
		return name
	}
	target, _ := os.Readlink("/etc/localtime")
	_, name, _ := strings.Cut(target, "zoneinfo/")
	return name
}

// checkRules refuses a rule that is malformed, or names nothing.
func (s settings) checkRules(manifest *nodeproto.Manifest, set *devices.Set) error {
	commands := manifest.CommandNames()
	for _, spec := range nodeproto.Standard() {
		commands = append(commands, spec.Name)
	}
	for _, d := range set.All {
		if presenter, ok := d.Hardware.(sensors.Presenter); ok {
			for _, spec := range presenter.Specs() {
				commands = append(commands, spec.Name)
			}
		}
	}
	var ids, adoptable, kinds []string
	for _, device := range manifest.Devices {
		if ids = append(ids, device.ID); set.Adopter(device.ID+".") != nil {
			adoptable = append(adoptable, device.ID+".")
			kinds = append(kinds, set.Find(device.ID).Hardware.(sensors.Adopter).Kinds()...)
		}
	}
	var problems []error
	for i, rule := range s.Guard.Rules {
		entry := s.file.Key("guard").Key("rules").Index(i)
		problems = append(problems, guardfile.Check(entry, rule), guardfile.MustMatch(entry, "command", rule.Command, commands))
		// What will be adopted is not known yet, so any pattern that could match it passes.
		literal := rule.Device[:strings.IndexAny(rule.Device+"*", "*?[")]
		if !slices.ContainsFunc(adoptable, func(prefix string) bool {
			return strings.HasPrefix(literal, prefix) || literal != rule.Device && strings.HasPrefix(prefix, literal)
		}) {
			problems = append(problems, guardfile.MustMatch(entry, "device", rule.Device, ids))
		}
		problems = append(problems, guardfile.MustMatch(entry, "kind", rule.Kind, kinds))
	}
	return errors.Join(problems...)
}
