package cluster

import (
	"context"
	"errors"
	"fmt"

	"tendril/hub/cluster/jet"
	"tendril/hub/cluster/jetstore"
	"tendril/hub/settings"
	"tendril/internal/keys"
	"tendril/internal/store"
)

// Borrow gives use what a leader would have, in a cluster whose hubs are all stopped: the
// config on the volume, and the store. It holds the lease meanwhile, so no hub can lead.
func Borrow(ctx context.Context, own *settings.Hub, use func(*settings.Hub, *store.DB) error) error {
	c, err := ReadToConnect(own)
	if err != nil {
		return err
	}
	shared, err := c.onCheckedVolume(own)
	if err != nil {
		return err
	}
	key, err := keys.Load(c.KeyFile())
	if err != nil {
		return fmt.Errorf("%w: is the volume mounted?", err)
	}
	conn, err := jet.Dial(c.NATS)
	if err != nil {
		return err
	}
	defer conn.Close()
	return jetstore.Borrow(ctx, conn, func(db *store.DB) error {
		if last, err := c.readSeal(db, key); err != nil {
			return err
		} else if last.Term == 0 {
			return errors.New("no hub has led a cluster of this name in this NATS")
		} else if err := c.Lend(settings.File); err != nil { // the last leader's may be on another machine
			return err
		}
		return use(shared, db)
	})
}

// ReadToConnect is [ReadConfig] for a command that signs in to NATS, and so needs the secrets that others do without.
func ReadToConnect(from *settings.Hub) (Config, error) {
	if from.Cluster.LacksVariable() {
		return Config{}, from.Cluster.Errorf("it names an environment variable that is not set")
	}
	return ReadConfig(from)
}
