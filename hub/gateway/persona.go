package gateway

import (
	"io"
	"strings"

	"tendril/hub/channels"
	"tendril/internal/bom"
	"tendril/internal/disk"
)

const maxIdentity = 16 << 10

// persona reads an agent's IDENTITY.md, where lines are as in "- **Name:** Fern".
func (g *Gateway) persona(agentID string) (p channels.Persona) {
	agent, err := g.current.Load().settings.Agent(agentID)
	if err != nil || agentID == "" {
		return p
	}
	file, err := disk.OpenIn(agent.Workspace, "IDENTITY.md")
	if err != nil {
		return p
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIdentity))
	fields := map[string]*string{"name": &p.Name, "avatar": &p.Avatar, "emoji": &p.Emoji}
	for line := range strings.SplitSeq(bom.Text(text), "\n") {
		key, value, _ := strings.Cut(strings.Replace(line, "：", ":", 1), ":")
		value = strings.Trim(value, "*_` \t\u00a0")
		// A template's hints are in brackets.
		if field := fields[strings.ToLower(strings.Trim(key, "-*_ \t\u00a0"))]; field != nil && *field == "" && !strings.HasPrefix(value, "(") {
			*field = value
		}
	}
	if !strings.HasPrefix(p.Avatar, "https://") || channels.CheckURL(p.Avatar) != nil {
		p.Avatar = ""
	}
	p.Name, p.Emoji = label(p.Name, 80), label(p.Emoji, 64)
	return p
}
