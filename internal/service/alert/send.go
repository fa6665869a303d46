package alert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"tidemark/internal/i18n"
	"tidemark/internal/model"
	"tidemark/internal/secret"
)

// TelegramAPI is where bots' requests go unless the settings name a server of the user's.
const TelegramAPI = "https://api.telegram.org"

// notice is the body of a webhook's request. Slack and Mattermost show its text as it is.
type notice struct {
	ID     string          `json:"id"`
	Status string          `json:"status"`
	Kind   model.AlertKind `json:"kind"`
	Bus    string          `json:"bus"`
	Since  time.Time       `json:"since"`
	Until  *time.Time      `json:"until"`
	Text   string          `json:"text"`
}

func noticeOf(s model.AlertSettings, a model.Alert) notice {
	const longestCause = 1000 // Telegram takes 4096 characters.
	language := i18n.Language(s.Language)
	n := notice{ID: hex.EncodeToString(a.ID[:]), Status: "firing", Kind: a.Kind, Bus: a.BusName, Since: a.Since.UTC()}
	what, page := a.Kind.Phrase(), "/"
	if a.Bus != 0 {
		what, page = model.Say("%v: %v", model.Say("bus %v", a.BusName), what), fmt.Sprint("/buses/", a.Bus)
	}
	n.Text = language.Render(model.Say("Tidemark alert, %v", what)) + fmt.Sprintf("\n%.*s", longestCause, language.Render(a.Cause))
	if a.GoneAt != nil {
		n.Status, n.Until, n.Text = "resolved", new(a.GoneAt.UTC()), language.Render(model.Say("Tidemark alert is over, %v", what))
	}
	if s.ConsoleURL != "" {
		n.Text += "\n" + strings.TrimSuffix(s.ConsoleURL, "/") + page
	}
	return n
}

// The time-out is well within the time for which the outbox's transaction may stand idle.
var client = &http.Client{
	Timeout:       5 * time.Second,
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func send(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, channel model.Channel, n notice) error {
	if channel == model.ChannelWebhook {
		address, err := keyring.Open(s.WebhookURL)
		if err == nil {
			err = post(ctx, address, n)
		}
		return unsent(model.Say("Webhook"), err)
	}
	token, err := keyring.Open(s.TelegramToken)
	if err == nil {
		err = post(ctx, strings.TrimSuffix(cmp.Or(s.TelegramAPI, TelegramAPI), "/")+"/bot"+token+"/sendMessage", struct {
			Chat string `json:"chat_id"`
			Text string `json:"text"`
		}{s.TelegramChat, n.Text})
	}
	return unsent(model.Verbatim("Telegram"), err)
}

func unsent(channel model.Phrase, err error) error {
	if err == nil {
		return nil
	}
	// The client's own error quotes the address, and so the secret.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return model.Refuse(model.Invalid, "%v did not take the message: %v", channel, err)
}

func post[Body any](ctx context.Context, address string, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	var refusal struct{ Description string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1024)).Decode(&refusal) // Only Telegram explains itself so.
	return errors.New(strings.TrimSpace(fmt.Sprint("HTTP ", response.StatusCode, " ", refusal.Description)))
}

// SendTest sends a message to every channel of settings that need not be saved.
func SendTest(ctx context.Context, keyring secret.Keyring, s model.AlertSettings) (err error) {
	if s.Channels() == nil {
		return model.Refuse(model.Invalid, "there is nowhere to send it; give a webhook's address or a Telegram bot")
	}
	n := noticeOf(s, newAlert(subject{kind: "test"}, time.Now()))
	n.Status, n.Text = "test", i18n.Language(s.Language).Render(model.Say("This is a test of Tidemark's alerts."))
	for _, channel := range s.Channels() {
		err = cmp.Or(err, send(ctx, keyring, s, channel, n))
	}
	return err
}
