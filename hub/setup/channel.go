package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tendril/hub/channels"
	"tendril/hub/channels/discord"
	"tendril/hub/channels/feishu"
	"tendril/hub/channels/matrix"
	"tendril/hub/channels/mattermost"
	"tendril/hub/channels/slack"
	"tendril/hub/channels/telegram"
	"tendril/hub/configedit"
	"tendril/hub/routing"
	"tendril/internal/config"
)

// platform is one that needs nothing but credentials: no public address, and no daemon.
type platform struct {
	connect   channels.Connector
	hint      string
	questions []question
}

type question struct {
	key, text string
	secret    bool
}

func platforms() map[string]platform {
	token, server := question{"token", "Bot token", true}, question{"url", "The server's address", false}
	return map[string]platform{
		"telegram": {telegram.Connect, "Send /newbot to @BotFather for a token.", []question{token}},
		"discord":  {discord.Connect, "Make a bot in Discord's developer portal, turn on its Message Content intent, and invite it to a server of yours.", []question{token}},
		"slack": {slack.Connect, "Make a Slack app with Socket Mode, and install it.", []question{
			{"botToken", "Bot token, xoxb-...", true}, {"appToken", "App-level token, xapp-...", true},
		}},
		"feishu": {feishu.Connect, "Make an app with a bot, which receives events over a long connection.", []question{
			{"appId", "App ID", false}, {"appSecret", "App secret", true},
		}},
		"mattermost": {mattermost.Connect, "Make a bot account under Integrations.", []question{server, token}},
		"matrix":     {matrix.Connect, "Use an account of the hub's own.", []question{server, {"token", "Access token", true}}},
	}
}

// Platforms names the types of channel that can be set up.
func Platforms() string { return strings.Join(slices.Sorted(maps.Keys(platforms())), ", ") }

// chats are the accounts that people can write to.
func chats(table *routing.Table) []routing.Account {
	return slices.DeleteFunc(slices.Clone(table.Accounts), func(a routing.Account) bool {
		return a.Type == "ntfy" || a.Type == "smtp" || a.Type == "webhook"
	})
}

func (g *guide) channel(ctx context.Context) error {
	name, given := use(&g.Channel), use(&g.Settings)
	table, err := routing.Load(g.hub())
	if err != nil {
		return err
	} else if have := chats(table); name == "" && len(have) > 0 {
		g.Say("Channel: %s. To add one, give --channel.", have[0].ID)
		return nil
	}
	name, err = g.answer(ctx, name, "Chat app: "+Platforms(), "none", false)
	if name = strings.ToLower(name); err != nil || name == "none" {
		return err
	}
	p, known := platforms()[name]
	if !known {
		return fmt.Errorf("setup knows %s; any other channel is written into the config by hand", Platforms())
	}
	own, err := g.credentials(ctx, p, given)
	if err != nil {
		return err
	}
	l := &link{name: name, connect: p.connect}
	if l.options, err = config.Parse("the answers", []byte(configedit.Section(name, own)), config.Env{}); err != nil {
		return err
	}
	g.Say("Connecting to %s ...", name)
	if err := l.check(ctx); err != nil {
		return err
	}
	g.Say("Connected as %s.", l.identity)
	if at := slices.IndexFunc(table.Accounts, func(a routing.Account) bool { return a.ID == name }); at >= 0 {
		g.file.Update("channels", at, own)
		return g.file.Save()
	}
	g.file.Append("channels", append(fields{}.With("type", name), own...))
	if err = g.file.Save(); err == nil {
		g.fresh = l
	}
	return err
}

func (g *guide) credentials(ctx context.Context, p platform, given map[string]string) (own fields, err error) {
	if g.Asker != nil && slices.ContainsFunc(p.questions, func(q question) bool { return given[q.key] == "" }) {
		g.Say("%s", p.hint)
	}
	for _, q := range p.questions {
		if q.secret {
			q.text += " (hidden), or ${VARIABLE}"
		}
		value, err := g.answer(ctx, given[q.key], q.text, "", q.secret)
		if err != nil {
			return nil, err
		} else if value == "" {
			return nil, fmt.Errorf("the channel needs its %s, as in --set %[1]s=VALUE", q.key)
		}
		own = own.With(q.key, raw(value))
		delete(given, q.key)
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		own = own.With(key, raw(given[key]))
	}
	return own, nil
}
