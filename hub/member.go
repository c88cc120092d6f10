package hub

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"tendril/hub/api"
	"tendril/hub/broker"
	"tendril/hub/client"
	"tendril/hub/cluster"
	"tendril/hub/settings"
	"tendril/hub/tunnel"
	"tendril/hub/web/https"
	"tendril/internal/disk"
	"tendril/internal/sdnotify"
	"tendril/nodeproto"
)

// lastRequests is how long forwarded requests get to end when a member stops.
const lastRequests = 5 * time.Second

// member is a hub in a cluster: what it keeps for its whole life, whether or not it leads.
type member struct {
	*cluster.Member
	// own has the home, the ports and the watch on the config, and none of the parts.
	own *hub
	// latest is the config in force, on the volume. saved tells a term that it, or own's refusal, has changed.
	latest atomic.Pointer[settings.Hub]
	saved  chan struct{}
	secure net.Addr // of the HTTPS port, if there is one
	// leading has the parts of the present term, from when they are built until they have closed.
	leading atomic.Pointer[hub]
}

// run is [hub.run] for a member.
func (m *member) run(ctx context.Context) (next *settings.Hub, err error) {
	h := m.own
	defer h.close()
	if err := Check(h.settings); err != nil { // now, and not in the middle of a takeover
		return nil, err
	}
	devicePort, httpPort, err := h.openPorts()
	if err != nil {
		return nil, err
	} else if err := m.join(devicePort.Addr()); err != nil {
		return nil, err
	}
	// Nodes that come by WebSocket stay at this hub too, where a halt reaches them without a leader.
	tunnels := tunnel.New()
	for _, port := range []net.Listener{devicePort, tunnels} {
		devices, err := broker.NewRelay(m, m.Key, h.log)
		if err != nil {
			return nil, err
		}
		h.background(func(ctx context.Context) { devices.Serve(ctx, port) })
	}
	rest := api.WithOwnLog(m, h.Token, h.book)
	server := h.newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == nodeproto.TunnelPath {
			tunnels.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	}))
	failed, err := h.serveHTTP(server, devicePort, httpPort)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	h.background(func(ctx context.Context) { ended <- m.Run(ctx) })
	h.background(func(ctx context.Context) { sdnotify.Watch(ctx, h.log, m.probe) })
	debug.FreeOSMemory() // an idle hub would hold on to what the rehearsal took

	next, err = m.follow(ctx, failed, ended)
	m.leave(server)
	return next, err
}

// join readies the volume, and makes the member.
func (m *member) join(devicePort net.Addr) error {
	h := m.own
	config, err := cluster.ReadConfig(h.settings)
	if err != nil {
		return err
	} else if os.Getenv(ChatsVariable) == "off" {
		return errors.New("any hub of a cluster may come to lead, so none can run with its chats off, as --local needs")
	} else if err := config.Check(); err != nil {
		return err
	} else if err := config.Agree(func(dir string) error { _, err := loadSecrets(dir); return err }); err != nil {
		return err
	}
	if h.secrets, err = loadSecrets(config.Dir); err != nil {
		return err
	}
	h.Token, m.saved = h.secrets.token, make(chan struct{}, 1)
	m.Member, err = cluster.NewMember(cluster.Options{
		Config: config, Key: h.secrets.tlsKey, Token: h.Token, Lead: m.lead, Log: h.log,
		Addresses: remembered(addressesLast, h.addressesApart),
		Direct:    remembered(addressesLast, func() []string { return slices.Concat(reachableAt(devicePort), h.settings.Advertise) }),
	})
	if err != nil {
		return err
	} else if err := m.adopt(h.settings); err != nil {
		return err
	}
	return m.listenSecurely()
}

func (m *member) listenSecurely() error {
	h := m.own
	options, err := https.Read(h.settings.Web, m.Dir)
	if err != nil || options.HTTPS == "" {
		return err
	}
	service, err := https.New(options, m.Dir, ownAddresses, h.log)
	if err != nil {
		return err
	}
	listener, err := h.listen("web.https", options.HTTPS)
	if err == nil {
		h.listeners, m.secure = append(h.listeners, service.Secure(listener)), listener.Addr()
	}
	return err
}

// adopt puts a config in force: for the present term, if there is one, and for later ones.
func (m *member) adopt(from *settings.Hub) error {
	shared, err := cluster.OnVolume(from)
	if err != nil {
		return err
	}
	folders := []string{"agents", "skills", "bundle"} // which commands and people write to directly
	for _, agent := range shared.Agents {
		if disk.Within(agent.Workspace, m.Dir) {
			inside, _ := filepath.Rel(m.Dir, agent.Workspace)
			top, _, _ := strings.Cut(inside, string(filepath.Separator))
			folders = append(folders, top)
		}
	}
	if err := m.Link([]string{client.TokenFile}, folders); err != nil {
		return err
	}
	m.own.learnSecrets()
	m.Configure(from.Root)
	m.latest.Store(shared)
	return nil
}

// follow is [hub.follow] for a member.
func (m *member) follow(ctx context.Context, failed, ended <-chan error) (*settings.Hub, error) {
	h := m.own
	h.inForce = h.settings
	for {
		if saved, err := h.awaitSave(ctx, failed, ended); errors.Is(err, cluster.ErrNeeded) {
			h.log.Warn("ending the drain", "reason", err)
			return h.inForce, nil
		} else if !saved {
			return nil, err
		}
		fresh, restart, err := h.reread()
		if restart {
			return fresh, nil
		} else if err == nil {
			err = m.adopt(fresh)
		}
		if h.refuse(err); err == nil {
			h.inForce = fresh
		}
		select {
		case m.saved <- struct{}{}:
		default:
		}
		debug.FreeOSMemory()
	}
}

func (m *member) leave(server *http.Server) {
	<-m.Leave()
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	_ = server.Shutdown(ctx) // what is left is cut when the server closes
}
