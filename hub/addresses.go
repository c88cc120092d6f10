package hub

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"
)

// maxAddresses keeps an invite short on a machine with many interfaces.
const maxAddresses = 6

// reachableAt lists where nodes may find a listener. Loopback comes first, since
// on any other machine it fails at once; the host's name comes last, and is what
// still works after its address has changed.
func reachableAt(listener net.Addr) []string {
	bound := listener.(*net.TCPAddr)
	if !bound.IP.IsUnspecified() {
		return []string{bound.String()}
	}
	hosts := ownAddresses()
	hosts = append([]string{"127.0.0.1"}, hosts[:min(len(hosts), maxAddresses-2)]...)
	if name, err := os.Hostname(); err == nil {
		hosts = append(hosts, name)
	}
	for i, host := range hosts {
		hosts[i] = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	}
	return hosts
}

// remembered asks for addresses once in a while at most, however many nodes connect.
func remembered(life time.Duration, ask func() []string) func() []string {
	var mu sync.Mutex
	var asked time.Time
	var addresses []string
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(asked) > life {
			addresses, asked = ask(), time.Now()
		}
		return addresses
	}
}

// ownAddresses lists those by which other machines may reach this one, IPv4 first.
func ownAddresses() []string {
	var v4, v6 []string
	interfaces, _ := net.InterfaceAddrs()
	for _, address := range interfaces {
		switch network, ok := address.(*net.IPNet); {
		case !ok || !network.IP.IsGlobalUnicast():
		case network.IP.To4() != nil:
			v4 = append(v4, network.IP.String())
		default:
			v6 = append(v6, network.IP.String())
		}
	}
	return append(v4, v6...)
}

// localURL is where a client on this machine finds an HTTP listener.
func localURL(listener net.Addr) string {
	bound := *listener.(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + bound.String()
}

// addressesApart leaves loopback out where there is more, since it cannot tell one hub from another.
func (h *hub) addressesApart() []string {
	all := h.Addresses()
	if first, _ := netip.ParseAddrPort(all[0]); len(h.settings.Advertise) == 0 && len(all) > 1 && first.Addr().IsLoopback() {
		return all[1:]
	}
	return all
}
