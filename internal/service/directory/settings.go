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

// Settings reads the installation's settings. Any role may call it.
func (s *Service) Settings(ctx context.Context, actor model.Actor) (model.Settings, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return model.Settings{}, err
	}
	return store.LoadSettings(ctx, s.db)
}

// SaveSettings replaces the installation's settings. A dry run checks only their ranges.
// Only an administrator may call it.
func (s *Service) SaveSettings(ctx context.Context, actor model.Actor, settings model.Settings, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	if err := settings.Validate(); err != nil {
		return err
	}
	if options.DryRun {
		return nil
	}
	return s.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.BeginDirectoryEdit(ctx, tx); err != nil {
			return err
		}
		old, err := store.LoadSettings(ctx, tx)
		if err != nil {
			return err
		}
		fields := settings.Changes(old)
		if len(fields) == 0 {
			return nil
		}
		if VersionOfSettings(old) != options.Seen {
			return model.ErrEditedMeanwhile
		}
		if err := store.SaveSettings(ctx, tx, settings); err != nil {
			return err
		}
		return journal(ctx, tx, actor, []Change{{Action: Changed, Subject: settings.Title(), Fields: fields}})
	})
}
