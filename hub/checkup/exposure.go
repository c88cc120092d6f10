package checkup

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"tendril/hub/audit"
	"tendril/hub/cluster"
	"tendril/hub/confine"
	"tendril/hub/doctor"
	"tendril/hub/mcp"
	"tendril/hub/models"
	"tendril/hub/settings"
	"tendril/hub/skillset"
	"tendril/hub/tools/policy"
	"tendril/internal/llm"
	"tendril/internal/llm/providers"
	"tendril/internal/redact"
)

// chainDays is how much of the audit log is verified, unless the look is deep.
const chainDays = 30

// Exposure finds what makes the hub in home less safe than it could be. It needs no secrets.
func Exposure(home string, deep bool) []doctor.Finding {
	found := slices.Concat(checkModes(home), checkSecrets(home), checkChain(home, deep))
	hub, err := cluster.Load(home)
	if err != nil {
		return found // [Load] says why
	}
	return slices.Concat(found, checkListeners(hub), checkChannels(hub), checkPool(hub), mcp.Findings(hub), policy.Findings(hub), confine.Findings(hub), skillset.Findings(hub, deep))
}

func checkSecrets(home string) (found findings) {
	for _, secret := range redact.InConfig(filepath.Join(home, settings.File)) {
		if secret.Literal {
			found.add(doctor.Warning, "config", "put it in the environment, and write ${NAME}", "line %d holds the secret under %q itself", secret.Line, secret.Key)
		}
		if !redact.Distinct(secret.Value) {
			found.add(doctor.Warning, "config", "use one of 12 characters or more", "the secret under %q on line %d is too plain to be redacted", secret.Key, secret.Line)
		}
	}
	return found
}

func checkChain(home string, deep bool) (found findings) {
	since := ""
	if !deep {
		since = time.Now().UTC().AddDate(0, 0, -chainDays).Format(time.DateOnly)
	}
	if report, err := audit.Verify(filepath.Join(home, "audit"), since); err != nil {
		found.add(doctor.Critical, "audit log", "", "cannot be read: %v", err)
	} else if len(report.Problems) > 0 {
		found.add(doctor.Critical, "audit log", "`tendril audit verify` lists every break", "%s", report.Problems[0])
	}
	return found
}

func checkListeners(hub *settings.Hub) (found findings) {
	if host, _, _ := net.SplitHostPort(hub.Listen.HTTP); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		found.add(doctor.Critical, "listen.http", "keep it on 127.0.0.1, and use web.https from other machines",
			"%s takes tokens from other machines over plain HTTP", hub.Listen.HTTP)
	}
	for _, p := range hub.Providers {
		if address, err := url.Parse(p.URL); err == nil && address.Scheme == "http" && !providers.IsLocal(p, "") && !net.ParseIP(address.Hostname()).IsLoopback() {
			found.add(doctor.Warning, "provider "+p.ID, "use an https URL", "conversations and keys go to %s unencrypted", address.Host)
		}
	}
	if opts, err := ReadOptions(hub.Security); err == nil && opts.Trace.Text {
		found.add(doctor.Info, "security.trace", "remove text when you are done", "every prompt is kept in full under traces/")
	}
	return found
}

// checkPool finds the agents whose conversations go to whichever node announces their model.
func checkPool(hub *settings.Hub) (found findings) {
	for _, agent := range hub.Agents {
		for _, name := range append([]string{agent.Model}, agent.Fallbacks...) {
			if p, _, err := models.Resolve(hub, agent, name); err == nil && p.API == llm.FleetAPI && p.Nodes == nil {
				found.add(doctor.Warning, "model of "+agent.ID, "list the nodes that may, as in providers: [{id: "+p.ID+", api: fleet, nodes: [attic]}]",
					"any node that joined with a model, or else any that offers one, can announce %s and read the conversations", name)
			}
		}
	}
	return found
}

func checkChannels(hub *settings.Hub) (found findings) {
	for _, entry := range hub.Channels {
		// A key that does not decode is reported with the config.
		word := func(key string) (value string) {
			_ = entry.Key(key).Decode(&value)
			return value
		}
		var allowed []string
		_ = entry.Key("allowFrom").Decode(&allowed)
		subject := "channel " + cmp.Or(word("id"), word("type"))
		if dm := word("dmPolicy"); dm == "open" || dm != "disabled" && slices.Contains(allowed, "*") {
			found.add(doctor.Warning, subject, "set dmPolicy to pairing or allowlist, with no * in allowFrom", "anyone may write to the agent, at your cost")
		}
		if word("groupPolicy") == "open" {
			found.add(doctor.Warning, subject, "set groupPolicy to allowlist, and list the groups", "the agent answers in any group that it is added to")
		}
	}
	return found
}
