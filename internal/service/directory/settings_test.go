package directory_test

import (
	"testing"
	"time"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

func TestRetentionIsSavedOnlyWithinItsRange(t *testing.T) {
	f := newFixture(t)
	stored, err := f.Settings(t.Context(), viewer)
	testenv.Require(t, err)
	options := directory.SaveOptions{Seen: directory.VersionOfSettings(stored)}

	edited := stored
	edited.MessageRetention = -time.Second
	edited.HashRetention = model.MaxRetentionDays*model.Day + time.Second
	edited.JournalRetention = -model.Day
	err = f.SaveSettings(t.Context(), admin, edited, options)
	for _, field := range []string{"message_retention", "hash_retention", "journal_retention"} {
		requireRefusal(t, err, model.Invalid, field)
	}

	edited = stored
	edited.MessageRetention = 0
	edited.HashRetention = model.MaxRetentionDays * model.Day
	testenv.Require(t, f.SaveSettings(t.Context(), admin, edited, options))
	saved, err := f.Settings(t.Context(), viewer)
	testenv.Require(t, err)
	if differences := saved.Changes(edited); len(differences) > 0 {
		t.Errorf("what was saved differs: %v", differences)
	}
	requireRefusal(t, f.SaveSettings(t.Context(), admin, stored, options), model.Conflict, "")
}
