package handler

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func routeTo(t *testing.T, db *store.DB, d *model.Directory, name model.Handler) Route {
	t.Helper()
	spec := RouteSpec{Subscription: model.Subscription{Handler: name, Encoding: model.DefaultEncoding}}
	route, err := Compile(t.Context(), db, secret.Keyring{}, d, spec)
	testenv.Require(t, err)
	return route
}

func apply(t *testing.T, db *store.DB, route Route, bodies ...string) (refusals []model.Refusal, err error) {
	t.Helper()
	work := route.Begin(model.Origin{}, len(bodies))
	defer work.Release()
	for _, body := range bodies {
		testenv.Require(t, work.Add(&model.Message{Body: []byte(body), ProducedAt: time.Unix(0, 0)}))
	}
	err = db.WorkTx(t.Context(), func(tx pgx.Tx) (err error) {
		refusals, err = work.Apply(t.Context(), tx)
		return err
	})
	return refusals, err
}

func TestASQLFunctionCancelsOrFailsOneMessageOfABatch(t *testing.T) {
	db := testenv.NewStore(t)
	_, err := db.Exec(t.Context(), `create schema app; create function app.take(m tidemark.message) returns text language plpgsql as $$
		begin
		    if m.body = 'bad' then raise 'cannot take it'; end if;
		    return nullif(m.body, 'good');
		end $$`)
	testenv.Require(t, err)
	route := routeTo(t, db, &model.Directory{}, model.Handler{Module: "App", Method: "Take"})

	refusals, err := apply(t, db, route, "good", "not wanted", "good")
	if err != nil || len(refusals) != 1 || refusals[0].Index != 1 || !strings.Contains(refusals[0].Reason.String(), "not wanted") {
		t.Errorf("got %v, %v; want the second message cancelled", refusals, err)
	}
	_, err = apply(t, db, route, "good", "good", "bad", "good")
	if culprit, ok := errors.AsType[*model.CulpritError](err); !ok || culprit.Index != 2 {
		t.Errorf("got %v; want the third message blamed", err)
	}
	if unaltered, err := route.Unaltered(t.Context(), db); err != nil || !unaltered {
		t.Errorf("unaltered is %v, %v", unaltered, err)
	}
}

func TestAServicesStatusSaysWhoseFaultAFailureIs(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, _ := strconv.Atoi(string(body))
		w.WriteHeader(status)
	}))
	defer service.Close()
	defer CloseConnections()
	db := testenv.NewStore(t)
	directory := &model.Directory{Modules: []model.Module{{Name: "shop", URL: service.URL, Timeout: time.Minute}}}
	route := routeTo(t, db, directory, model.Handler{Module: "shop", Method: "orders"})

	if _, err := apply(t, db, route, "204"); err != nil || !route.External {
		t.Errorf("204: got %v, and External is %v", err, route.External)
	}
	for status, want := range map[string]model.Fault{"422": model.FaultMessage, "500": model.FaultUnanswered, "401": model.FaultOutage, "503": model.FaultOutage} {
		if _, err := apply(t, db, route, status); err == nil || store.FaultOf(err) != want {
			t.Errorf("%s: got %v, want fault %v", status, err, want)
		}
	}
}

func TestAGoFunctionThatMisbehavesFailsItsMessage(t *testing.T) {
	db := testenv.NewStore(t)
	for cause, function := range map[string]func(context.Context, pgx.Tx) error{
		"out of luck":                 func(context.Context, pgx.Tx) error { panic("out of luck") },
		"may not end its transaction": func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) },
		"went on after an error in SQL": func(ctx context.Context, tx pgx.Tx) error {
			_, _ = tx.Exec(ctx, `select 1/0`)
			return nil
		},
	} {
		name := model.Handler{Module: testenv.UniqueName(), Method: "take"}
		Register(name, func(ctx context.Context, tx pgx.Tx, _ model.Origin, _ model.Message) error { return function(ctx, tx) })
		_, err := apply(t, db, routeTo(t, db, &model.Directory{}, name), "body")
		if err == nil || store.FaultOf(err) != model.FaultMessage || !strings.Contains(store.Describe(err), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
