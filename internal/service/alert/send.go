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

// noticeOf words the start of an alert, or its end if the condition has gone.
func noticeOf(s model.AlertSettings, a model.Alert) notice {
	const longestCause = 1000 // Telegram takes 4096 characters.
	language := i18n.Language(s.Language)
	what := a.Kind.Phrase()
	page := "/"
	if a.Bus != 0 {
		what = model.Say("%v: %v", model.Say("bus %v", a.BusName), what)
		page = fmt.Sprint("/buses/", a.Bus)
	}
	n := notice{ID: hex.EncodeToString(a.ID[:]), Kind: a.Kind, Bus: a.BusName, Since: a.Since.UTC()}
	if a.GoneAt == nil {
		n.Status = "firing"
		n.Text = language.Render(model.Say("Tidemark alert, %v", what)) + fmt.Sprintf("\n%.*s", longestCause, language.Render(a.Cause))
	} else {
		n.Status = "resolved"
		n.Until = new(a.GoneAt.UTC())
		n.Text = language.Render(model.Say("Tidemark alert is over, %v", what))
	}
	if s.ConsoleURL != "" {
		n.Text += "\n" + strings.TrimSuffix(s.ConsoleURL, "/") + page
	}
	return n
}

func testNotice(s model.AlertSettings) notice {
	n := noticeOf(s, newAlert(subject{kind: "test"}, time.Now()))
	n.Status = "test"
	n.Text = i18n.Language(s.Language).Render(model.Say("This is a test of Tidemark's alerts."))
	return n
}

// client sends notices and follows no redirect. A notice is sent while a transaction holds its row, so the time-out
// must stay well below the time for which PostgreSQL lets that transaction stand idle.
var client = &http.Client{
	Timeout:       5 * time.Second,
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// send delivers a notice to one channel. Its error names the channel, and never shows a secret.
func send(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, channel model.Channel, n notice) error {
	if channel == model.ChannelWebhook {
		return deliveryError(model.Say("Webhook"), sendToWebhook(ctx, keyring, s, n))
	}
	return deliveryError(model.Verbatim("Telegram"), sendToTelegram(ctx, keyring, s, n))
}

func sendToWebhook(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, n notice) error {
	address, err := keyring.Open(s.WebhookURL)
	if err != nil {
		return err
	}
	return post(ctx, address, n)
}

type telegramMessage struct {
	Chat string `json:"chat_id"`
	Text string `json:"text"`
}

func sendToTelegram(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, n notice) error {
	token, err := keyring.Open(s.TelegramToken)
	if err != nil {
		return err
	}
	server := strings.TrimSuffix(cmp.Or(s.TelegramAPI, TelegramAPI), "/")
	return post(ctx, server+"/bot"+token+"/sendMessage", telegramMessage{Chat: s.TelegramChat, Text: n.Text})
}

func deliveryError(channel model.Phrase, err error) error {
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
