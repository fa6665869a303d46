package form

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/secret"
)

// Secret is a field whose value is never shown. Sealed carries it from one showing of the form to the next.
type Secret struct {
	Typed  string `schema:"typed"`
	Sealed string `schema:"sealed"`
	Remove bool   `schema:"remove"`
}

func secretOf(sealed []byte) Secret {
	return Secret{Sealed: base64.RawURLEncoding.EncodeToString(sealed)}
}

// seal takes in what was typed, if check accepts it, and returns the value or nil.
func (s *Secret) seal(keyring secret.Keyring, check func(string) error) ([]byte, error) {
	sealed, err := base64.RawURLEncoding.DecodeString(s.Sealed)
	if typed := strings.TrimSpace(s.Typed); typed != "" {
		if err := check(typed); err != nil {
			return sealed, err
		}
		sealed, err = keyring.Seal(typed)
	} else if s.Remove || s.Sealed == "" {
		sealed = nil
	}
	*s = secretOf(sealed)
	return sealed, err
}

// Alerts is the form of the alerts' settings.
type Alerts struct {
	Head
	Revision      int64  `schema:"revision"`
	WebhookURL    Secret `schema:"webhook_url"`
	TelegramToken Secret `schema:"telegram_token"`
	TelegramChat  string `schema:"telegram_chat"`
	TelegramAPI   string `schema:"telegram_api"`
	ConsoleURL    string `schema:"console_url"`
	Language      string `schema:"alert_language"`
	TimeLagLimit  string `schema:"time_lag_limit"`
	Delay         string `schema:"delay"`
}

// AlertsOf fills the form.
func AlertsOf(s model.AlertSettings) Alerts {
	in := func(d, unit time.Duration) string { return strconv.FormatInt(int64(d/unit), 10) }
	return Alerts{
		Head{}, s.Revision, secretOf(s.WebhookURL), secretOf(s.TelegramToken), s.TelegramChat, s.TelegramAPI, s.ConsoleURL, s.Language,
		in(s.TimeLagLimit, time.Minute), in(s.Delay, time.Second),
	}
}

var botToken = regexp.MustCompile(`^\d+:[\w-]+$`)

// Model returns the settings as they were typed, with their secrets sealed.
func (f *Alerts) Model(keyring secret.Keyring) (model.AlertSettings, error) {
	s := model.AlertSettings{
		Revision: f.Revision, TelegramChat: strings.TrimSpace(f.TelegramChat), TelegramAPI: strings.TrimSpace(f.TelegramAPI),
		ConsoleURL: strings.TrimSpace(f.ConsoleURL), Language: f.Language,
	}
	var webhookErr, tokenErr error
	s.WebhookURL, webhookErr = f.WebhookURL.seal(keyring, func(typed string) error { return model.RequireWebAddress("webhook_url.typed", typed) })
	s.TelegramToken, tokenErr = f.TelegramToken.seal(keyring, func(typed string) error {
		if !botToken.MatchString(typed) {
			return model.RefuseField("telegram_token.typed", "a bot's token is digits, a colon and letters, as BotFather gives it")
		}
		return nil
	})
	minutes, limitErr := Number("time_lag_limit", f.TimeLagLimit)
	seconds, delayErr := Number("delay", f.Delay)
	s.TimeLagLimit, s.Delay = time.Duration(minutes)*time.Minute, time.Duration(seconds)*time.Second
	return s, model.All(webhookErr, tokenErr, limitErr, delayErr,
		model.RequireBetween("time_lag_limit", minutes, 0, 1e6), model.RequireBetween("delay", seconds, 0, 86400),
		model.Require("telegram_chat", s.TelegramToken == nil || s.TelegramChat != ""), model.RequireOneOf("alert_language", s.Language, "en", "ru"),
		model.RequireWebAddress("telegram_api", s.TelegramAPI), model.RequireWebAddress("console_url", s.ConsoleURL))
}
