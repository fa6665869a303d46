package inbox

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var operator = model.Actor{Name: "olga", Role: model.RoleOperator}

const configuration = `
clusters: [{name: main, nodes: ["127.0.0.1:9092"]}]
dispatchers: [{name: d, consumers: [{name: c, cluster: main, group_id: g, topics: [{topic: t, handler: {module: public, method: take}}]}]}]`

// statusesByOffset is the inbox that newInbox makes.
var statusesByOffset = []model.Status{
	model.StatusProcessed, model.StatusCancelled, model.StatusFailed, model.StatusRetrying, model.StatusHeld, model.StatusNew,
}

// newInbox stores one message of each status. The held one has the key of the failed one. No broker is asked anything.
func newInbox(t *testing.T) *Service {
	t.Helper()
	ctx := t.Context()
	db := testenv.NewStore(t)
	clients := &kafka.Clients{}
	_, err := db.Exec(ctx, `create function public.take(m tidemark.message) returns void language plpgsql as 'begin end'`)
	testenv.Require(t, err)
	file, err := configfile.Read(strings.NewReader(configuration), configfile.Options{})
	testenv.Require(t, err)
	_, err = directory.New(db, clients, secret.Keyring{}).Apply(ctx, model.Actor{Role: model.RoleAdmin}, file, directory.ApplyOptions{})
	testenv.Require(t, err)
	d, err := db.Directory(ctx)
	testenv.Require(t, err)

	batch := &model.Batch{}
	for offset, key := range []string{"a", "b", "c", "d", "c", "e"} {
		body := fmt.Appendf(nil, "body %d", offset)
		batch.Messages = append(batch.Messages, model.Message{Offset: int64(offset), ProducedAt: time.Now(), Key: []byte(key), Body: body})
	}
	testenv.Require(t, db.Tx(ctx, func(tx pgx.Tx) error {
		claim, err := store.ClaimPartition(ctx, tx, d.Buses[0].ID, d.Consumers[0].ID, model.TopicPartition{Topic: "t"})
		testenv.Require(t, err)
		batch.Partition = claim.ID
		batch.Consumer = claim.Consumer
		testenv.Require(t, store.Store(ctx, tx, []store.Advance{{Claim: claim, From: store.NoPosition, To: model.Position{Offset: 6}, Batch: batch}}))
		var exceptions []store.Exception
		for index := 1; index <= 4; index++ {
			exceptions = append(exceptions, store.Exception{
				Place: model.Place{Batch: batch.Number, Index: index}, Consumer: claim.Consumer, Status: statusesByOffset[index],
				Key: model.HashKey(batch.Messages[index].Key), Reason: model.NewReason(model.ReasonSkipped),
			})
		}
		testenv.Require(t, store.SaveExceptions(ctx, tx, claim.ID, exceptions))
		return store.AdvanceLanes(ctx, tx, claim.ID, []store.Lane{{}}, model.Place{Batch: batch.Number, Index: 5}, 2)
	}))
	return New(db, clients)
}

func statuses(t *testing.T, s *Service, filter Filter) string {
	t.Helper()
	var found []string
	testenv.Require(t, s.Each(t.Context(), operator, filter, func(entry model.InboxEntry) error {
		found = append(found, string(entry.Status))
		return nil
	}))
	return strings.Join(found, " ")
}

func expectRefusal(t *testing.T, err error, code model.ErrorCode) {
	t.Helper()
	if refusal, ok := errors.AsType[*model.Error](err); !ok || refusal.Code != code {
		t.Errorf("got %v, want a refusal with code %v", err, code)
	}
}

func TestAnActionChangesExactlyTheMessagesThatItCounted(t *testing.T) {
	for _, c := range []struct {
		action   Action
		messages int64
		after    string
	}{
		{Retry, 2, "processed cancelled new new held new"},
		{Skip, 4, "processed cancelled cancelled cancelled cancelled cancelled"},
		{Again, 2, "new new failed retrying held new"},
	} {
		t.Run(string(c.action), func(t *testing.T) {
			t.Parallel()
			s := newInbox(t)
			selection, err := s.Select(t.Context(), operator, c.action, Filter{})
			testenv.Require(t, err)
			changed, err := s.Do(t.Context(), operator, c.action, Filter{Selection: selection.ID})
			testenv.Require(t, err)
			if selection.Messages != c.messages || changed != c.messages {
				t.Errorf("counted %d and changed %d, want %d", selection.Messages, changed, c.messages)
			}
			if got := statuses(t, s, Filter{}); got != c.after {
				t.Errorf("the statuses are %q, want %q", got, c.after)
			}
			var author string
			testenv.Require(t, s.db.QueryRow(t.Context(), `select author from tidemark.journal where kind = 'inbox'`).Scan(&author))
			if author != operator.Name {
				t.Errorf("the journal names %q", author)
			}
		})
	}
}

func TestARefusedActionChangesNothing(t *testing.T) {
	t.Parallel()
	s := newInbox(t)
	_, err := s.Do(t.Context(), model.Actor{Role: model.RoleViewer}, Skip, Filter{})
	expectRefusal(t, err, model.Forbidden)
	_, err = s.Do(t.Context(), operator, "erase", Filter{})
	expectRefusal(t, err, model.Invalid)
	_, err = s.Do(t.Context(), operator, Skip, Filter{Status: "lost"})
	expectRefusal(t, err, model.Invalid)
	expectRefusal(t, s.ForgetHash(t.Context(), operator, HashFilter{}), model.Invalid)
	if got := statuses(t, s, Filter{}); got != "processed cancelled failed retrying held new" {
		t.Errorf("the statuses are %q", got)
	}
}

func TestAMessageIsFoundByItsTextAndShownWithItsKeysHistory(t *testing.T) {
	t.Parallel()
	s := newInbox(t)
	found, err := s.Newest(t.Context(), operator, Filter{Contains: "body 2"})
	entries := found.Entries
	if err != nil || len(entries) != 1 {
		t.Fatalf("found %v: %v", entries, err)
	}
	details, err := s.Details(t.Context(), operator, entries[0].ID)
	testenv.Require(t, err)
	history, err := s.History(t.Context(), operator, details, 0, 20)
	testenv.Require(t, err)
	if string(details.Body.Data) != "body 2" || details.Subscription == nil || len(history.Entries) != 2 || history.Entries[0].Offset != 4 {
		t.Errorf("got %+v", details)
	}
	_, err = s.Message(t.Context(), operator, model.MessageID{})
	expectRefusal(t, err, model.NotFound)
}

func TestAScriptsActionTakesNoMoreThanItHasAskedFor(t *testing.T) {
	for _, c := range []struct {
		action    Action
		filter    Filter
		want      model.Status
		isRefused bool
	}{
		{action: Skip, filter: Filter{Bus: 1}, want: model.StatusFailed},
		{action: Skip, filter: Filter{Consumer: 1, Status: model.StatusNew}, want: model.StatusNew},
		{action: Skip, filter: Filter{ID: model.MessageID{Partition: 1}}},
		{action: Again, filter: Filter{Bus: 1}},
		{action: Skip, filter: Filter{Topic: "t"}, isRefused: true},
		{action: Again, isRefused: true},
	} {
		narrowed, err := c.action.Narrow(c.filter)
		if (err != nil) != c.isRefused || narrowed.Status != c.want {
			t.Errorf("%s of %+v takes the status %q (%v), want %q", c.action, c.filter, narrowed.Status, err, c.want)
		}
	}
}
