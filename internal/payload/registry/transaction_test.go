package registry_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/sr"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/handler"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory/configfile"
)

// Each schema comes within the time that a caller waits, but together they take longer than PostgreSQL lets a
// transaction stand idle.
func TestSlowSchemasDoNotOutlastTheTransaction(t *testing.T) {
	const schemas = 3
	r := newRig(t)
	for id := 1; id <= schemas; id++ {
		r.server.SeedSchema("t-value", id, id, sr.Schema{Type: sr.TypeJSON, Schema: fmt.Sprintf(`{"title":"%d"}`, id)})
	}
	r.server.Intercept(func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(3500 * time.Millisecond)
		return false
	})
	db := testenv.NewStore(t)
	_, err := db.Exec(t.Context(), `create schema app; create table app.items (id int primary key)`)
	r.check(err)
	objects, err := configfile.ParseObjects(`[{table: app.items, key: [id]}]`)
	r.check(err)
	directory := &model.Directory{RuleSets: []model.RuleSet{{Name: "rules", Objects: objects}}}
	subscription := model.Subscription{Topic: "t", Rules: "rules", Encoding: model.DefaultEncoding}
	route, err := handler.Compile(t.Context(), db, secret.Keyring{}, directory, handler.RouteSpec{Subscription: subscription, Registry: r.decoder.Registry})
	r.check(err)

	// As a worker does, each transaction applies the messages before the first outage.
	next := uint32(1)
	for attempt := 0; attempt < 10 && next <= schemas; attempt++ {
		r.check(db.WorkTx(t.Context(), func(tx pgx.Tx) error {
			work := route.Begin(model.Origin{}, schemas)
			defer work.Release()
			for ; next <= schemas; next++ {
				err := work.Add(&model.Message{Body: framed(next, fmt.Sprintf(`{"id":%d}`, next))})
				if isOutage(err) {
					break
				}
				if err != nil {
					return err
				}
			}
			_, err := work.Apply(t.Context(), tx)
			return err
		}))
	}
	var rows int
	r.check(db.QueryRow(t.Context(), `select count(*) from app.items`).Scan(&rows))
	if rows != schemas || r.requests.Load() != schemas {
		t.Errorf("%d rows after %d requests, want %d of each", rows, r.requests.Load(), schemas)
	}
}
