package alert

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/secret"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	admin   = model.Actor{Name: "ann", Role: model.RoleAdmin}
	keyring = secret.Keyring{Key: "a key for tests"}
)

func TestABadDraftIsNotSavedAndItsFieldIsBlamed(t *testing.T) {
	s := New(testenv.NewStore(t), keyring)
	for field, draft := range map[string]Draft{
		"webhook_url.typed":    {Language: "en", WebhookURL: Secret{New: "hooks.invalid/s3cret"}},
		"telegram_token.typed": {Language: "en", TelegramToken: Secret{New: "s3cret"}},
		"telegram_chat":        {Language: "en", TelegramToken: Secret{New: "1:s3cret"}},
		"telegram_api":         {Language: "en", TelegramAPI: "ftp://bots.invalid"},
		"console_url":          {Language: "en", ConsoleURL: "console.invalid"},
		"time_lag_limit":       {Language: "en", TimeLagLimitMinutes: 1 << 62},
		"delay":                {Language: "en", DelaySeconds: -1},
		"alert_language":       {Language: "fr"},
	} {
		err := s.Save(t.Context(), admin, draft)
		refusal, ok := errors.AsType[*model.Error](err)
		if !ok || len(refusal.Fields) != 1 || refusal.Fields[0].Field != field || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %#v", field, err)
		}
	}
}

func TestASecretFromARefusedDraftCanBeSavedLater(t *testing.T) {
	s := New(testenv.NewStore(t), keyring)
	before, err := s.Overview(t.Context(), admin)
	testenv.Require(t, err)
	const address = "https://hooks.invalid/s3cret"
	draft := Draft{Revision: before.Settings.Revision, Language: "ru", WebhookURL: Secret{New: address}, DelaySeconds: -1}
	checked, err := s.Check(t.Context(), admin, draft)
	if err == nil {
		t.Fatal("a negative delay was accepted")
	}

	draft.WebhookURL = Secret{Sealed: checked.WebhookURL}
	draft.DelaySeconds = 90
	testenv.Require(t, s.Save(t.Context(), admin, draft))
	after, err := s.Overview(t.Context(), admin)
	testenv.Require(t, err)
	if opened, err := keyring.Open(after.Settings.WebhookURL); opened != address || after.Settings.Delay != 90*time.Second {
		t.Errorf("the webhook is %q (%v), and the delay %v", opened, err, after.Settings.Delay)
	}
	if err := s.Save(t.Context(), admin, draft); !errors.Is(err, model.ErrEditedMeanwhile) {
		t.Errorf("saving an old revision gives %v", err)
	}
}

func TestATestGoesToEveryChannelEvenIfOneFails(t *testing.T) {
	received := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r.URL.Path + " " + string(body)
		if r.URL.Path == "/hook" {
			w.WriteHeader(http.StatusGone)
		}
	}))
	defer server.Close()

	err := New(nil, keyring).SendTest(t.Context(), admin, Draft{
		Language: "en", WebhookURL: Secret{New: server.URL + "/hook"},
		TelegramToken: Secret{New: "1:abc"}, TelegramChat: "@ops", TelegramAPI: server.URL,
	})
	if err == nil || err.Error() != "Webhook did not take the message: HTTP 410" {
		t.Errorf("got %v", err)
	}
	if len(received) != 2 {
		t.Fatalf("%d requests came, want 2", len(received))
	}
	if got := <-received; !strings.Contains(got, `"status":"test"`) {
		t.Errorf("the webhook got %s", got)
	}
	if got := <-received; got != `/bot1:abc/sendMessage {"chat_id":"@ops","text":"This is a test of Tidemark's alerts."}` {
		t.Errorf("Telegram got %s", got)
	}
}
