package trial

import (
	"slices"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var admin = model.Actor{Name: "ada", Role: model.RoleAdmin}

func newService(t *testing.T) *Service {
	t.Helper()
	t.Parallel()
	db := testenv.NewStore(t)
	_, err := db.Exec(t.Context(), `create table public.items (id int primary key, name text unique deferrable initially deferred, note text)`)
	testenv.Require(t, err)
	_, err = db.Exec(t.Context(), `
		create function public.take(m tidemark.message) returns void language plpgsql as $$
		begin
		    insert into public.items values (1, 'first'), (2, m.body);
		end $$`)
	testenv.Require(t, err)
	return New(db, &kafka.Clients{}, secret.Keyring{})
}

func expectNothingKept(t *testing.T, s *Service) {
	t.Helper()
	var rows int
	testenv.Require(t, s.db.QueryRow(t.Context(), `select count(*) from public.items`).Scan(&rows))
	if rows != 0 {
		t.Errorf("a trial left %d rows behind", rows)
	}
}

func TestADraftedRuleCanBeTriedAndKeepsNothing(t *testing.T) {
	s := newService(t)
	sample := TextSample{Body: `{"id": 7, "name": "bolt", "colour": "grey"}`}
	draft, err := s.DraftRule(t.Context(), admin, "public.items", sample)
	testenv.Require(t, err)
	if !slices.Equal(draft.Unfilled, []string{"note"}) || !slices.Equal(draft.Unused, []string{"colour"}) {
		t.Errorf("got %+v", draft)
	}
	rules := model.RuleSet{Timezone: "UTC", Objects: []model.ObjectRule{draft.Rule}}
	result, err := s.TryRules(t.Context(), admin, rules, sample)
	testenv.Require(t, err)
	if result.Status != model.StatusProcessed || len(result.Effects) != 1 || result.Effects[0].Rows[0][1].Text != "bolt" {
		t.Errorf("got %+v", result)
	}
	result, err = s.TryRules(t.Context(), admin, rules, TextSample{Body: `{"id": "seven"}`})
	testenv.Require(t, err)
	if result.Status != model.StatusFailed || result.Reason.IsZero() {
		t.Errorf("a message with a bad value gave %+v", result)
	}
	if _, err := s.TryRules(t.Context(), model.Actor{Role: model.RoleOperator}, rules, sample); err == nil {
		t.Error("an operator tried rules")
	}
	expectNothingKept(t, s)
}

func TestAHandlersTrialCountsItsRowsAndMeetsDeferredConstraints(t *testing.T) {
	s := newService(t)
	cluster := model.Cluster{Name: "main", Nodes: []string{"127.0.0.1:9092"}} // No broker is asked anything.
	testenv.Require(t, directory.New(s.db, s.clients, s.keyring).SaveCluster(t.Context(), admin, cluster, directory.SaveOptions{}))
	try := func(body string) Result {
		consumer := model.Consumer{Name: "unsaved", Group: model.Group{Cluster: "main"}}
		subscription := model.Subscription{Topic: "t", Encoding: model.DefaultEncoding, Handler: model.Handler{Module: "public", Method: "take"}}
		result, err := s.TrySubscription(t.Context(), admin, consumer, subscription, Sample{Message: model.Message{Body: []byte(body)}}, false)
		testenv.Require(t, err)
		return result
	}
	if result := try("second"); result.Status != model.StatusProcessed || len(result.Effects) != 1 || result.Effects[0].Count != 2 {
		t.Errorf("got %+v", result)
	}
	if result := try("first"); result.Status != model.StatusFailed {
		t.Errorf("a repeated name gave %+v", result)
	}
	expectNothingKept(t, s)
}
