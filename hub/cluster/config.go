// Package cluster lets several hubs serve one fleet.
//
// Every hub is a [Member], and keeps its own ports for its whole life. One at a time
// holds the lease, and for that [Term] runs all that a single hub runs, so a takeover
// is like a restart after a crash. Every member, the leader too, hands its nodes'
// links to the leader through package relay, and its HTTP through package forward.
package cluster

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/jetstore"
	"tendril/hub/cluster/volume"
	"tendril/hub/settings"
	"tendril/internal/config"
	"tendril/internal/disk"
	"tendril/internal/store"
	"tendril/nodeproto"
)

// Config is the section "cluster".
type Config struct {
	NATS jet.Options
	volume.Volume
}

// ReadConfig reads the section, which must be set. It touches neither NATS nor the volume.
func ReadConfig(from *settings.Hub) (c Config, err error) {
	var own struct {
		Shared string `json:"shared"`
		Hub    string `json:"hub"`
	}
	section := from.Cluster
	if err := section.Decode(&c.NATS, &own); err != nil {
		return c, err
	}
	host, _ := os.Hostname() // without one, the name is reported as empty
	c.Home, c.Hub = from.Home, cmp.Or(own.Hub, strings.ToLower(host))
	c.Dir = filepath.Clean(config.Path(c.Home, own.Shared))
	for _, path := range []*string{&c.NATS.Credentials, &c.NATS.CA, &c.NATS.Cert, &c.NATS.Key} {
		if *path != "" {
			*path = config.Path(c.Home, *path)
		}
	}
	if own.Shared == "" {
		err = section.Errorf("shared must name the folder that all the hubs share, for workspaces, transcripts, files and keys")
	} else if disk.Within(c.Dir, c.Home) || disk.Within(c.Home, c.Dir) {
		err = section.Key("shared").Errorf("must be apart from this hub's own home, %s", c.Home)
	}
	return c, errors.Join(section.Wrap(c.NATS.Validate()), err, section.Key("hub").Wrap(nodeproto.CheckName("the hub's name", c.Hub)))
}

// OnVolume reads a config again with the shared folder as its home, which is how every part of a
// member sees it. A single hub's stays as it is.
func OnVolume(from *settings.Hub) (*settings.Hub, error) {
	if !from.Cluster.IsSet() {
		return from, nil
	}
	c, err := ReadConfig(from)
	if err != nil {
		return nil, err
	}
	return settings.Read(c.Dir, from.Root)
}

// Load is [settings.Load] for a command that uses the files of the hub in home, wherever it keeps them.
func Load(home string) (*settings.Hub, error) {
	own, err := settings.Load(home)
	if err != nil || !own.Cluster.IsSet() {
		return own, err
	}
	c, err := ReadConfig(own)
	if err != nil {
		return nil, err
	}
	return c.onCheckedVolume(own)
}

// onCheckedVolume is [OnVolume] for a command, which must not take a folder that is not mounted for the cluster's.
func (c Config) onCheckedVolume(own *settings.Hub) (*settings.Hub, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return settings.Read(c.Dir, own.Root)
}

// digests stand for the top-level keys of a config that every hub should have alike.
// They are keyed by secret, since the values hold passwords.
func digests(root config.Section, secret string) map[string]string {
	var whole map[string]any
	_ = root.Decode(&whole) // any value fits
	if web, ok := whole["web"].(map[string]any); ok {
		delete(web, "https")
	}
	sums := map[string]string{}
	for key, value := range whole {
		if text, _ := json.Marshal(value); key != "listen" && key != "advertise" && key != "cluster" && string(text) != "{}" {
			sum := hmac.New(sha256.New, []byte(secret))
			sum.Write(text)
			sums[key] = hex.EncodeToString(sum.Sum(nil)[:6])
		}
	}
	return sums
}

// MoveIn brings the data of the stopped single hub in c.Home into a cluster that has none.
func MoveIn(ctx context.Context, c Config) error {
	// The store's lock shows whether the hub still runs.
	if _, err := os.Stat(filepath.Join(c.Home, "store")); err == nil {
		db, err := store.Open(filepath.Join(c.Home, "store"), store.Large)
		if err != nil {
			return err
		} else if err := db.Close(); err != nil {
			return err
		}
	}
	conn, err := jet.Dial(c.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Audit(ctx); err != nil {
		return err
	}
	return c.MoveIn(func(dir string) error {
		_, err := jetstore.MoveIn(ctx, conn, dir)
		return err
	})
}
