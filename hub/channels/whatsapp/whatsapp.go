// Package whatsapp is a business number on WhatsApp's Cloud API.
package whatsapp

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"tendril/hub/channels"
	"tendril/hub/channels/botapi"
	"tendril/hub/channels/markup"
)

// patience bounds a call that no letter's deadline does.
const patience = 20 * time.Second

type account struct {
	PhoneNumberID string `json:"phoneNumberId"`
	Token         string `json:"token"`
	AppSecret     string `json:"appSecret"`
	VerifyToken   string `json:"verifyToken"`
	Template      struct {
		Name     string `json:"name"`
		Language string `json:"language"`
	} `json:"template"`
	URL string `json:"url"`

	api     botapi.Client
	host    channels.Host
	log     *slog.Logger
	windows *windows
	// sent has the words of recent messages by id, since a reply names only the id.
	sent *lru.Cache[string, string]
}

// Connect implements [channels.Connector].
func Connect(config channels.Config) (channels.Platform, error) {
	a := &account{URL: "https://graph.facebook.com/v25.0", host: config.Host, log: config.Log}
	err := config.Decode(a)
	if err != nil {
		return nil, err
	}
	a.URL, a.Token, a.AppSecret = strings.TrimRight(a.URL, "/"), strings.TrimSpace(a.Token), strings.TrimSpace(a.AppSecret)
	if a.Token == "" || a.AppSecret == "" || a.VerifyToken == "" {
		return nil, errors.New("WhatsApp needs the token, appSecret and verifyToken of an app on Meta's Cloud API; a personal account cannot be linked")
	} else if _, err := strconv.ParseUint(a.PhoneNumberID, 10, 64); err != nil {
		return nil, errors.New("phoneNumberId must be the digits that Meta shows as the phone number ID, which is not the phone number")
	} else if (a.Template.Name == "") != (a.Template.Language == "") {
		return nil, errors.New("template needs both a name and a language, such as en_US")
	}
	a.api = botapi.Client{URL: a.URL + "/", Domains: []string{"fbsbx.com"}, Token: botapi.Fixed(a.Token), Scheme: "Bearer", Refusal: refusal}
	a.windows = &windows{path: filepath.Join(config.Dir, "windows.json")}
	if a.sent, err = lru.New[string, string](256); err != nil {
		return nil, err
	}
	return a, channels.CheckURL(a.URL)
}

func (a *account) Traits() channels.Traits {
	return channels.Traits{
		Format: markup.Format{Dialect: markup.WhatsApp, Limit: 4096, Unit: markup.UTF16},
		Every:  6 * time.Second, Burst: 30, // the limit for one pair of numbers
		MaxFile: 16e6, Buttons: true,
	}
}

func (a *account) Run(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var own struct {
		Number string `json:"display_phone_number"`
	}
	if err := a.api.Get(asking, a.PhoneNumberID+"?fields=display_phone_number", &own); err != nil {
		return err
	}
	a.host.Up(canonical(own.Number))
	<-ctx.Done()
	return ctx.Err()
}

func canonical(id string) string { return channels.Canonical("whatsapp", id) }
