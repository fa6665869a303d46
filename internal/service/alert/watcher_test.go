package alert

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// queueNotice queues one notice for a receiver, and returns the database and the count of the receiver's calls.
func queueNotice(t *testing.T, channel model.Channel, answer http.HandlerFunc) (*store.DB, *atomic.Int32) {
	t.Helper()
	ctx := t.Context()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		calls.Add(1)
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	db := testenv.NewStore(t)
	before, err := store.LoadAlertSettings(ctx, db)
	testenv.Require(t, err)
	draft := Draft{Revision: before.Revision, Language: "en", WebhookURL: Secret{New: server.URL}}
	if channel != model.ChannelWebhook {
		draft = Draft{Revision: before.Revision, Language: "en", TelegramToken: Secret{New: "1:abc"}, TelegramChat: "@ops", TelegramAPI: server.URL}
	}
	testenv.Require(t, New(db, keyring).Save(ctx, admin, draft))
	testenv.Require(t, db.Tx(ctx, func(tx pgx.Tx) error {
		return store.QueueNotice(ctx, tx, []model.Channel{channel}, newAlert(subject{kind: model.AlertFailures}, time.Now()))
	}))
	return db, &calls
}

// stepElsewhere takes a step in a process that remembers nothing.
func stepElsewhere(t *testing.T, db *store.DB) {
	_ = (&Watcher{DB: db, Keyring: keyring}).Step(t.Context()) // A refused notice is an error, and is expected.
}

func TestEveryProcessObeysTheWaitThatAReceiverAsksFor(t *testing.T) {
	for _, c := range []struct {
		name             string
		channel          model.Channel
		retryAfter, body string
		calls            int32
	}{
		{"seconds", model.ChannelWebhook, "3600", "", 1},
		{"a date", model.ChannelWebhook, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", 1},
		{"Telegram's own field", model.ChannelTelegram, "", `{"ok": false, "parameters": {"retry_after": 3600}}`, 1},
		{"nonsense", model.ChannelWebhook, "soon", "", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			db, calls := queueNotice(t, c.channel, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
				fmt.Fprint(w, c.body)
			})
			stepElsewhere(t, db)
			stepElsewhere(t, db)
			if calls.Load() != c.calls {
				t.Errorf("the receiver was called %d times, want %d", calls.Load(), c.calls)
			}
		})
	}
}

func TestANoticeIsSentAgainOnceTheWaitIsOver(t *testing.T) {
	db, calls := queueNotice(t, model.ChannelWebhook, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	watcher := &Watcher{DB: db, Keyring: keyring}
	testenv.Eventually(t, func() error {
		if err := watcher.Step(t.Context()); calls.Load() < 2 {
			return fmt.Errorf("not sent again: %w", err)
		}
		return nil
	})
}

func TestAReceiverThatIsTooSlowToAnswerGetsOneNotice(t *testing.T) {
	usual := client.Timeout
	client.Timeout = time.Second
	defer func() { client.Timeout = usual }()
	arrived := make(chan struct{}, 3)
	db, calls := queueNotice(t, model.ChannelWebhook, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	first := make(chan struct{})
	go func() {
		defer close(first)
		stepElsewhere(t, db)
	}()
	<-arrived
	stepElsewhere(t, db)
	<-first
	stepElsewhere(t, db)
	if calls.Load() != 1 {
		t.Errorf("the receiver was called %d times", calls.Load())
	}
}
