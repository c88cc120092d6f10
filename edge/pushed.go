package edge

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"tendril/edge/pushed"
	"tendril/edge/update"
	"tendril/firmware-tools/release"
	"tendril/internal/bom"
	"tendril/internal/config"
	"tendril/internal/keys"
	"tendril/nodeproto"
	"tendril/nodeproto/configproto"
	"tendril/sensors"
)

// offerConfig adds the commands that push a config, if the node's file says whose it takes.
func (n *node) offerConfig() {
	if n.takesConfigs() {
		n.devices.Offer(sensors.Handle(configproto.Check, n.checkConfig))
		n.devices.Offer(sensors.Handle(configproto.Apply, n.applyConfig))
	}
}

func (n *node) takesConfigs() bool { return len(n.settings.configKeys) > 0 }

// configStatus is zero for a node that takes no configs.
func (n *node) configStatus() (status nodeproto.ConfigStatus) {
	if n.takesConfigs() {
		status = n.keeper.Status()
	}
	return status
}

// candidate is a pushed config that the node would take.
type candidate struct {
	signed release.Config
	// text is what the file would become.
	text     string
	settings settings
}

func (n *node) checkConfig(_ context.Context, args configproto.CheckArgs, _ sensors.Request) (sensors.Reply, error) {
	c, err := n.admitConfig(release.ConfigDrafts, release.Signed(args.Draft))
	if err != nil {
		return sensors.Reply{}, err
	}
	before, err := n.keeper.Read()
	status := n.keeper.Status()
	status.File = configproto.Digest(before)
	return sensors.Reply{Data: configproto.Checked{Before: bom.Decode(before), After: c.text, Status: status}}, err
}

func (n *node) applyConfig(ctx context.Context, args configproto.ApplyArgs, _ sensors.Request) (sensors.Reply, error) {
	c, err := n.admitConfig(release.Configs, release.Signed(args.Config))
	if err != nil {
		return sensors.Reply{}, err
	} else if u := n.updateStatus(); u != nil && u.Last.State == nodeproto.OnTrial {
		return sensors.Reply{}, nodeproto.Refuse(nodeproto.CodeBusy, "an update is on trial")
	}
	terms, err := update.NewTrial(ctx, args.Trial, n.probeAll)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return sensors.Reply{}, err
	} else if err := n.keeper.Begin(args.ID, c.signed, c.text); err != nil {
		return sensors.Reply{}, err
	}
	// What changes no setting needs no trial, and so disturbs no output.
	if present, wrong := loadSettings(n.Home); wrong != nil || !present.file.Same(c.settings.file) || !n.settings.file.SameApartFrom(present.file, "reflexes") {
		n.push.staged.Store(&configTrial{candidate: c, terms: terms, due: time.Now().Add(answerFirst)})
	} else if err = n.keeper.Commit(c.text); err != nil {
		n.keeper.Abandon(err)
	}
	return sensors.Reply{Data: n.keeper.Status().Last}, err
}

// admitConfig checks a document's signature, that it is for this node, and its content.
func (n *node) admitConfig(kind release.Kind[release.Config], document release.Signed) (c candidate, err error) {
	if c.signed, err = kind.Open(n.settings.configKeys, document); err != nil {
		return c, nodeproto.Refuse(nodeproto.CodeDenied, "trust.config: %v", err)
	}
	if key, err := keys.Load(filepath.Join(n.Home, "node.key")); err != nil {
		return c, err
	} else if !strings.HasPrefix(keys.Of(key).String(), c.signed.Key) {
		return c, nodeproto.Refuse(nodeproto.CodeDenied, "the config was signed for another node, or before this one changed its key: push it again, as a retry cannot mend that")
	}
	_, unprivileged := kind.Open(n.settings.releaseKeys, document)
	if err := n.vet(&c, unprivileged == nil); err != nil {
		// With no folder in them, the errors of many nodes read the same.
		return c, nodeproto.Refuse(nodeproto.CodeBadArgs, "%.4000s", strings.ReplaceAll(err.Error(), filepath.Join(n.Home, ConfigFile), ConfigFile))
	}
	return c, nil
}

// vet completes c. mayRun is whether its signer could send any program anyway.
func (n *node) vet(c *candidate, mayRun bool) (err error) {
	own := n.settings
	sent, err := parseSettings(n.Home, c.signed.Text)
	if err != nil {
		return err
	} else if c.text, err = pushed.Inherit(c.signed.Text, sent.file, own.heirlooms()...); err != nil {
		return err
	} else if c.settings, err = parseSettings(n.Home, c.text); err != nil {
		return err
	}
	if err = own.checkAuthority(c.settings); !mayRun {
		err = errors.Join(err, n.checkReach(c.settings))
	}
	if err != nil {
		return err
	}
	built, err := n.buildFrom(c.settings)
	if err != nil {
		return err
	}
	return built.devices.Close()
}

// heirlooms are what a node would lose its place in the fleet, or its owners, without.
func (s settings) heirlooms() (all []pushed.Heirloom) {
	if len(s.Labels) > 0 {
		all = append(all, pushed.Heirloom{Key: "labels", Value: s.Labels})
	}
	if len(s.owners) > 0 {
		all = append(all, pushed.Heirloom{Key: "guard", Value: s.Guard})
	}
	return append(all, pushed.Heirloom{Key: "trust", Value: s.Trust})
}

func parseSettings(home, text string) (settings, error) {
	file, err := config.Parse(filepath.Join(home, ConfigFile), []byte(text), config.Env{})
	if err != nil {
		return settings{}, err
	}
	return decodeSettings(file)
}
