// Package hub puts the hub's parts together and runs them.
package hub

import (
	"context"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tendril/hub/api"
	"tendril/hub/approvals"
	"tendril/hub/audit"
	"tendril/hub/calls"
	"tendril/hub/cluster"
	"tendril/hub/doctor"
	"tendril/hub/fleet"
	"tendril/hub/gateway"
	"tendril/hub/history"
	"tendril/hub/models"
	"tendril/hub/outfit"
	"tendril/hub/settings"
	"tendril/hub/space"
	"tendril/hub/tools"
	"tendril/hub/tools/nodes"
	"tendril/hub/trusted"
	"tendril/internal/config"
	"tendril/internal/keys"
	"tendril/internal/logbook"
	"tendril/internal/store"
)

// hub is the parts, as they are built.
type hub struct {
	api.Options
	home string
	log  *slog.Logger
	book *logbook.Book
	// settings are those that the hub started with, and inForce the latest once it serves.
	settings, inForce *settings.Hub
	watch             *config.Watch
	refusal           atomic.Pointer[error]
	// A rehearsal builds the parts only to see that they can be built.
	rehearsal bool
	// In a cluster, the hub is built for one term of a member, and its home is the shared volume.
	member *member
	term   *cluster.Term

	gateway *gateway.Gateway
	secrets secrets
	db      *store.DB
	history *history.Store
	space   *space.Keeper
	models  *models.Pool
	rolls   []*trusted.Roll
	// What each part adds: tools and other equipment for the agents, checks for the
	// doctor, endpoints, hourly tidying, and what starts once all else is in place.
	tools      []tools.Tool
	outfitters []outfit.Outfitter
	checks     []doctor.Check
	endpoints  []func(*api.Server)
	sweepers   []func() error
	starters   []func() error
	reloaders  []reloader
	// listeners are served like the HTTP port.
	listeners []net.Listener
	// closers run last to first, so each part stops before what it stands on.
	closers []func()
}

// run serves until ctx ends, or else returns the settings with which to start again.
func (h *hub) run(ctx context.Context) (next *settings.Hub, err error) {
	defer h.close()
	if err := h.build(); err != nil {
		return nil, err
	}
	failed, err := h.serve()
	if err != nil {
		return nil, err
	}
	return h.follow(ctx, failed)
}

func (h *hub) close() {
	for _, closer := range slices.Backward(h.closers) {
		closer()
	}
}

func (h *hub) build() error {
	h.checks = append(h.checks, h.checkConfig)
	for _, step := range []func() error{
		h.openHome, h.openSpace, h.buildHistory, h.buildFleet, h.sizeHistory, h.buildAnnouncer, h.buildReflexes,
		h.buildChannels, h.buildChat, h.buildCluster, h.buildModels, h.buildPool, h.buildContext, h.buildMemory, h.buildSandbox, h.buildInternet, h.buildSkills, h.buildMCP,
		h.buildGateway, h.buildTeamwork, h.buildProactive, h.buildVoice, h.buildFarm, h.buildRules,
		h.buildRollouts, h.buildProvision, h.buildIdentity, h.buildMoving, h.buildLooking, h.buildSpace, h.buildBackup,
		h.buildWeb, h.buildLive, h.buildProxies, h.buildCompanion, h.buildSecurity, h.buildAgents,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (h *hub) onClose(closer func()) { h.closers = append(h.closers, closer) }

func (h *hub) openHome() (err error) {
	for i, address := range h.settings.Advertise {
		if err := api.CheckAddress(address); err != nil {
			return h.settings.Root.Key("advertise").Index(i).Wrap(err)
		}
	}
	// The store comes first, because its lock keeps a second hub out of this home.
	if err := h.openStore(); err != nil {
		return err
	}
	if h.secrets, err = loadSecrets(h.home); err != nil {
		return err
	}
	h.Token, h.Pin = h.secrets.token, keys.Of(h.secrets.tlsKey)
	h.learnSecrets()
	chain := filepath.Join(h.home, "audit")
	if h.term != nil {
		chain = h.member.Audit()
	}
	h.Audit = audit.New(chain, h.log)
	h.onClose(func() { _ = h.Audit.Close() })
	return nil
}

func (h *hub) openStore() (err error) {
	if h.term != nil {
		h.db = h.term.Store
		return nil
	}
	size := store.Large
	if h.rehearsal {
		size = store.Small
	}
	if h.db, err = store.Open(filepath.Join(h.home, "store"), size); err != nil {
		return err
	}
	h.onClose(func() {
		if err := h.db.Close(); err != nil {
			h.log.Error("cannot close the store", "error", err)
		}
	})
	return nil
}

func (h *hub) buildFleet() (err error) {
	h.Fleet, err = fleet.Open(fleet.Options{
		Home: h.home, Store: h.db, Blobs: h.Blobs, Audit: h.Audit, Log: h.log, GrantKey: h.secrets.grantKey, Recorder: h.history,
	})
	if err != nil {
		return err
	}
	h.history.FileBy(h.Fleet)
	h.Approvals = approvals.New(h.db, h.Audit)
	h.Calls = &calls.Service{Fleet: h.Fleet, Approvals: h.Approvals, Audit: h.Audit}
	h.tools = append(h.tools, nodes.Tools(h.Calls)...)
	h.sweepers = append(h.sweepers, h.Fleet.Sweep, h.Approvals.Sweep)
	return nil
}

// background runs work until the hub closes.
func (h *hub) background(work func(context.Context)) {
	if h.rehearsal {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	h.onClose(func() {
		stop()
		running.Wait()
	})
}

// sweep removes what has expired, soon after the start and then now and again.
func (h *hub) sweep(ctx context.Context) {
	round := h.space.Round()
	for pause := min(time.Minute, round); ; pause = round {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		for _, sweep := range h.sweepers {
			if err := sweep(); err != nil {
				h.log.Warn("cannot tidy the store", "error", err)
			}
		}
	}
}
