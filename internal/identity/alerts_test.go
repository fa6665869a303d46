package identity

import (
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAMoveAnnouncesOpenAlertsAgain(t *testing.T) {
	i := testenv.NewInstallation(t, nil)
	i.Exec(t, `
		update tidemark.alert_settings set webhook_url = 'sealed';
		insert into tidemark.alerts (id, bus_id, kind, bus, cause, since, announced, gone_at) values
		    (gen_random_uuid(), 1, 'outage', 'g', '{}', now(), true, now()), (gen_random_uuid(), 1, 'failures', 'g', '{}', now(), false, null);
		update tidemark.installation set database_name = 'former'`)
	seen, err := store.LoadInstallation(t.Context(), i.DB)
	testenv.Require(t, err)
	_, err = (&Guard{DB: i.DB}).decide(t.Context(), seen, decision{})
	testenv.Require(t, err)
	const notices = `select string_agg(concat_ws(' ', channel, notice ->> 'kind', notice ->> 'gone_at'), ', ') from tidemark.alert_outbox`
	if queued := i.Text(t, notices); queued != "webhook outage" {
		t.Errorf("the queued notices are %q", queued)
	}
}
