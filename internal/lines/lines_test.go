package lines

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"tidemark/internal/model"
)

func marshal[T any](t *testing.T, line T) string {
	t.Helper()
	text, err := json.Marshal(line)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryTimeIsInUTCWhateverTheServersZone(t *testing.T) {
	at := time.Date(2026, 3, 2, 15, 0, 0, 0, time.FixedZone("MSK", 3*60*60))
	commit := model.Commit{Period: at, SetAt: at}
	for _, line := range []string{
		marshal(t, PositionOf(model.PositionRow{Commit: &commit})),
		marshal(t, CommitOf(commit)),
		marshal(t, OutboxEntryOf(model.OutboxEntry{Outgoing: model.Outgoing{QueuedAt: at}, SentAt: &at})),
		marshal(t, EventOf(&model.Directory{}, model.Event{At: at})),
		marshal(t, UserOf(model.User{SignedInAt: &at})),
		marshal(t, TokenOf(model.Token{CreatedAt: at, ExpiresAt: &at, UsedAt: &at})),
	} {
		if strings.Contains(line, "+03:00") || !strings.Contains(line, "2026-03-02T12:00:00Z") {
			t.Errorf("a time is not in UTC: %s", line)
		}
	}
}

func TestAKeyIsNullOrTextOrBytes(t *testing.T) {
	for want, key := range map[string][]byte{
		`"key":null,"status"`:            nil,
		`"key":"","status"`:              {},
		`"key":"Ёж","status"`:            []byte("Ёж"),
		`"key":null,"key_base64":"AP8="`: {0, 0xff},
	} {
		if line := marshal(t, InboxEntryOf(model.InboxEntry{Key: key})); !strings.Contains(line, want) {
			t.Errorf("key %q gives %s, want %s", key, line, want)
		}
	}
}
