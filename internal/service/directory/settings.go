package directory

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// VersionOfSettings is VersionOf for the installation's settings.
func VersionOfSettings(s model.Settings) Version {
	s.DirectoryRevision = 0
	return Version(fmt.Sprint(s))
}

// SaveSettings replaces the version of the settings that was seen.
func (e Editor) SaveSettings(ctx context.Context, settings model.Settings, seen Version) error {
	if err := settings.Validate(); err != nil || e.DryRun {
		return err
	}
	return e.DB.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.BeginDirectoryEdit(ctx, tx); err != nil {
			return err
		}
		old, err := store.LoadSettings(ctx, tx)
		changes := settings.Changes(old)
		if err != nil || len(changes) == 0 {
			return err
		} else if VersionOfSettings(old) != seen {
			return model.ErrEditedMeanwhile
		}
		if err := store.SaveSettings(ctx, tx, settings); err != nil {
			return err
		}
		return e.journal(ctx, tx, []Change{{Action: Changed, Subject: settings.Title(), Fields: changes}})
	})
}
