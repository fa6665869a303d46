package directory_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
	"tidemark/internal/service/directory/configfile"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var (
	admin    = model.Actor{Name: "ann", Role: model.RoleAdmin}
	operator = model.Actor{Name: "oleg", Role: model.RoleOperator}
	viewer   = model.Actor{Name: "vera", Role: model.RoleViewer}
)

// fixture is the service on a database of its own, which has the tables and the handler that fullFile names.
type fixture struct {
	*directory.Service
	t  *testing.T
	db *store.DB
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	db := testenv.NewStore(t)
	_, err := db.Exec(t.Context(), `
		create schema app;
		create table app.orders (id int primary key, note text);
		create table app.calls (partition int, kafka_offset bigint, key text);
		create function app.append(m tidemark.message) returns void language plpgsql as 'begin end'`)
	testenv.Require(t, err)
	keyring := secret.Keyring{Key: "a key for tests"}
	return fixture{Service: directory.New(db, &kafka.Clients{Keyring: keyring}, keyring), t: t, db: db}
}

// apply reads a file as if in an empty environment, and applies it.
func (f fixture) apply(source string, options directory.ApplyOptions) (directory.Applied, error) {
	unset := func(string) (string, bool) { return "", false }
	file, err := configfile.Read(strings.NewReader(source), configfile.Options{LookupEnv: unset})
	if err != nil {
		return directory.Applied{}, err
	}
	return f.Apply(f.t.Context(), admin, file, options)
}

func (f fixture) mustApply(source string) {
	f.t.Helper()
	_, err := f.apply(source, directory.ApplyOptions{})
	testenv.Require(f.t, err)
}

func (f fixture) load() *model.Directory {
	f.t.Helper()
	d, err := f.Load(f.t.Context(), viewer)
	testenv.Require(f.t, err)
	return d
}

// journalAuthors lists everyone who has written to the journal, in alphabetical order.
func (f fixture) journalAuthors() (authors string) {
	f.t.Helper()
	row := f.db.QueryRow(f.t.Context(), `select coalesce(string_agg(distinct quote_nullable(author), ' '), '') from tidemark.journal`)
	testenv.Require(f.t, row.Scan(&authors))
	return authors
}

// requireRefusal expects a refusal with that code, which blames the field if one is given.
func requireRefusal(t *testing.T, err error, code model.ErrorCode, field string) {
	t.Helper()
	refusal, ok := errors.AsType[*model.Error](err)
	if !ok || refusal.Code != code {
		t.Fatalf("got %v, want a refusal with code %v", err, code)
	}
	if field != "" && !slices.ContainsFunc(refusal.Fields, func(f model.FieldError) bool { return f.Field == field }) {
		t.Fatalf("%v blames %v, want %s", err, refusal.Fields, field)
	}
}
