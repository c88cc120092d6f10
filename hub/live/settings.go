package live

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"

	"tendril/internal/config"
	"tendril/nodeproto"
)

const maxServers, maxNetworks = 8, 64

var serverURL = regexp.MustCompile(`^(stun|turn)s?:(\[[0-9A-Fa-f:.]+\]|[\w.-]{1,253})(:\d{1,5})?(\?transport=(udp|tcp))?$`)

// settings are the config's live section.
type settings struct {
	Servers []struct {
		URL      string `json:"url"`
		Username string `json:"username"`
		Password string `json:"password"`
	} `json:"servers"`
	Networks  []string `json:"networks"`
	RelayOnly bool     `json:"relayOnly"`
}

func loadICE(section config.Section) (ice nodeproto.LiveICE, err error) {
	var s settings
	if err := section.Decode(&s); err != nil {
		return ice, err
	}
	if len(s.Servers) > maxServers || len(s.Networks) > maxNetworks {
		return ice, section.Errorf("the limits are %d servers and %d networks", maxServers, maxNetworks)
	}
	var problems []error
	for i, server := range s.Servers {
		switch entry := section.Key("servers").Index(i); {
		case !serverURL.MatchString(server.URL):
			problems = append(problems, entry.Errorf("the url must be like stun:stun.example.com:3478 or turn:turn.example.com:3478?transport=udp"))
		case strings.HasPrefix(server.URL, "turn") && (server.Username == "" || server.Password == ""):
			problems = append(problems, entry.Errorf("a TURN server needs a username and a password"))
		}
		ice.Servers = append(ice.Servers, nodeproto.ICEServer{URLs: []string{server.URL}, Username: server.Username, Credential: server.Password})
	}
	for i, text := range s.Networks {
		network, err := netip.ParsePrefix(text)
		if err != nil {
			problems = append(problems, section.Key("networks").Index(i).Errorf("%.60q is not a network, such as 192.168.1.0/24", text))
		}
		ice.Networks = append(ice.Networks, network)
	}
	ice.RelayOnly = s.RelayOnly
	return ice, errors.Join(problems...)
}
