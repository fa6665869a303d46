package testenv

import (
	"testing"

	"tidemark/internal/store"
)

// NewStore opens a new database that has Tidemark's schema, and closes it when the test ends.
// The package's TestMain must call Main.
func NewStore(t testing.TB) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), NewDatabase(t).URL)
	Require(t, err)
	t.Cleanup(db.Close)
	return db
}
