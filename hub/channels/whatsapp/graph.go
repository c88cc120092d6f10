package whatsapp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"tendril/hub/channels"
	"tendril/hub/channels/botapi"
)

type object = map[string]any

// refusal implements [botapi.Client.Refusal].
func refusal(response *http.Response, body []byte) error {
	var answer struct{ Error *failure }
	if response.StatusCode == http.StatusOK {
		return nil
	} else if json.Unmarshal(body, &answer) != nil || answer.Error == nil {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return answer.Error.sort(response.StatusCode, errors.New(answer.Error.String()))
}

type failure struct {
	Code    int
	Message string
	Data    struct{ Details string } `json:"error_data"`
}

func (f failure) String() string {
	return fmt.Sprintf("WhatsApp error %d: %s", f.Code, cmp.Or(f.Data.Details, f.Message))
}

// sort goes by the code, since nearly every failure has the status 400.
func (f failure) sort(status int, err error) error {
	switch f.Code {
	case 10, 190, 200: // the token has lapsed, or lost its permission
		return fmt.Errorf("%w: %w", channels.ErrRevoked, err)
	case 130429, 131056: // too fast for the number, or for one reader
		return channels.RetryAfter(6*time.Second, err)
	case 4, 80007, 131048: // too many for the app or the business
		return channels.RetryAfter(time.Minute, err)
	case 1, 2, 131000, 131016, 131057, 133004: // trouble at Meta
		return err
	}
	if status == http.StatusUnauthorized {
		return fmt.Errorf("%w: %w", channels.ErrRevoked, err)
	} else if status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		return fmt.Errorf("%w: %w", channels.ErrRejected, err)
	}
	return err
}

// send returns the id of the message, if the request made one.
func (a *account) send(ctx context.Context, message object) (string, error) {
	message["messaging_product"] = "whatsapp"
	var answer struct{ Messages [1]struct{ ID string } }
	err := a.api.Call(ctx, http.MethodPost, a.PhoneNumberID+"/messages", message, &answer)
	return answer.Messages[0].ID, err
}

func (a *account) upload(ctx context.Context, file *channels.File) (id string, err error) {
	form := botapi.Form{Fields: map[string]string{"messaging_product": "whatsapp", "type": file.Type}, FileField: "file", File: file}
	var media struct{ ID string }
	err = a.api.Call(ctx, http.MethodPost, a.PhoneNumberID+"/media", form, &media)
	return media.ID, err
}

func (a *account) download(ctx context.Context, id string) (io.ReadCloser, error) {
	var media struct{ URL string }
	if err := a.api.Get(ctx, url.PathEscape(id), &media); err != nil {
		return nil, err
	}
	return a.api.Opener(media.URL)(ctx)
}
