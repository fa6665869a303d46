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
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"tidemark/internal/deadline"
	"tidemark/internal/handler"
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
func noticeOf(s model.AlertSettings, base model.BasePath, a model.Alert) notice {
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
		n.Text += "\n" + strings.TrimSuffix(base.Complete(s.ConsoleURL), "/") + page
	}
	return n
}

func testNotice(s model.AlertSettings, base model.BasePath) notice {
	n := noticeOf(s, base, newAlert(subject{kind: "test"}, time.Now()))
	n.Status = "test"
	n.Text = i18n.Language(s.Language).Render(model.Say("This is a test of Tidemark's alerts."))
	return n
}

// answerTimeout is how long a receiver may take over one notice.
const answerTimeout = 30 * time.Second

// client sends notices and follows no redirect.
var client = &http.Client{
	Timeout:       answerTimeout,
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// delivery is how an attempt to send a notice ended.
type delivery struct {
	// err is nil if the receiver said that it has the notice.
	err error
	// unanswered is set if the whole request went out, and the wait for its answer ended first. The receiver is
	// probably at work on it, and would get the notice twice if it were sent again.
	unanswered bool
	// wait is how long the receiver has asked to be left alone.
	wait time.Duration
}

func (d delivery) needsRepeating() bool { return d.err != nil && !d.unanswered }

// send delivers a notice to one channel. Its error names the channel, and never shows a secret.
func send(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, channel model.Channel, n notice) delivery {
	if channel == model.ChannelWebhook {
		return nameChannel(model.Say("Webhook"), sendToWebhook(ctx, keyring, s, n))
	}
	return nameChannel(model.Verbatim("Telegram"), sendToTelegram(ctx, keyring, s, n))
}

func sendToWebhook(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, n notice) delivery {
	address, err := keyring.Open(s.WebhookURL)
	if err != nil {
		return delivery{err: err}
	}
	return post(ctx, address, n)
}

type telegramMessage struct {
	Chat string `json:"chat_id"`
	Text string `json:"text"`
}

func sendToTelegram(ctx context.Context, keyring secret.Keyring, s model.AlertSettings, n notice) delivery {
	token, err := keyring.Open(s.TelegramToken)
	if err != nil {
		return delivery{err: err}
	}
	server := strings.TrimSuffix(cmp.Or(s.TelegramAPI, TelegramAPI), "/")
	return post(ctx, server+"/bot"+token+"/sendMessage", telegramMessage{Chat: s.TelegramChat, Text: n.Text})
}

func nameChannel(channel model.Phrase, d delivery) delivery {
	// The client's own error quotes the address, and so the secret.
	if failed, ok := errors.AsType[*url.Error](d.err); ok {
		d.err = failed.Err
	}
	switch {
	case d.unanswered:
		d.err = model.Refuse(model.Invalid, "%v was sent the message but did not answer in time; it is not sent again", channel)
	case d.err != nil:
		d.err = model.Refuse(model.Invalid, "%v did not take the message: %v", channel, d.err)
	}
	return d
}

// refusal is how Telegram explains an error. Other receivers leave it empty.
type refusal struct {
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter float64 `json:"retry_after"`
	} `json:"parameters"`
}

func post[Body any](ctx context.Context, address string, body Body) delivery {
	resume := deadline.Pause(ctx)
	defer resume()
	encoded, err := json.Marshal(body)
	if err != nil {
		return delivery{err: err}
	}
	var written atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { written.Store(info.Err == nil) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), http.MethodPost, address, bytes.NewReader(encoded))
	if err != nil {
		return delivery{err: err}
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		gaveUp := ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded)
		return delivery{err: err, unanswered: gaveUp && written.Load()}
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return delivery{}
	}
	var refused refusal
	_ = json.NewDecoder(io.LimitReader(response.Body, 1024)).Decode(&refused) // Any other body explains nothing.
	const longestWait = 24 * time.Hour
	askedInBody := time.Duration(min(max(refused.Parameters.RetryAfter, 0), longestWait.Seconds()) * float64(time.Second))
	return delivery{
		err:  errors.New(strings.TrimSpace(fmt.Sprint("HTTP ", response.StatusCode, " ", refused.Description))),
		wait: max(askedInBody, handler.RetryAfter(response.Header, time.Now(), longestWait)),
	}
}
