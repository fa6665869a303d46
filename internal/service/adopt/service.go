// Package adopt lets a person say what a restored database is: the original in a new place, or a copy.
// Package identity explains how it comes to be paused.
package adopt

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/identity"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Service decides what the database is.
type Service struct {
	db *store.DB
}

// New returns the service.
func New(db *store.DB) *Service { return &Service{db: db} }

// Installation says where the database was and is, and whether it is paused. Any role may call it.
func (s *Service) Installation(ctx context.Context, actor model.Actor) (model.Installation, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return model.Installation{}, err
	}
	return store.LoadInstallation(ctx, s.db)
}

// AsMoved ends the pause, so that started buses go on, and says what it has done. Only an administrator may call it.
func (s *Service) AsMoved(ctx context.Context, actor model.Actor) (done model.Phrase, _ error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return done, err
	}
	err := s.db.Tx(ctx, func(tx pgx.Tx) error {
		installation, err := store.LockInstallation(ctx, tx)
		if err != nil || !installation.IsPaused() {
			done = model.Say("The database is not paused, so there is nothing to decide")
			return err
		}
		done = model.Say("The database is adopted as the original, which has moved from %v to %v", installation.Recorded.Title(), installation.Present.Title())
		return settle(ctx, tx, actor, done)
	})
	return done, err
}

func settle(ctx context.Context, tx pgx.Tx, actor model.Actor, done model.Phrase) error {
	if err := store.Settle(ctx, tx); err != nil {
		return err
	}
	if err := identity.RepeatAlerts(ctx, tx); err != nil {
		return err
	}
	return store.Journal(ctx, tx, model.Event{Level: model.LevelWarning, Kind: model.EventChange, Author: actor.Name, Phrase: done})
}

// SuggestedSuffix is offered for a copy's group ids.
const SuggestedSuffix = "-copy"

var validSuffix = regexp.MustCompile(`^[a-zA-Z0-9._-]{0,32}$`)

// AsCopy makes the database an installation of its own: it gets a new identity, every bus is stopped, and alerts lose
// their channels. A suffix, if given, is added to every group id. It says what it has done.
// Only an administrator may call it.
func (s *Service) AsCopy(ctx context.Context, actor model.Actor, groupSuffix string) (done model.Phrase, _ error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return done, err
	}
	groupSuffix = strings.TrimSpace(groupSuffix)
	if !validSuffix.MatchString(groupSuffix) {
		return done, model.RefuseField("group_suffix", "use up to 32 Latin letters, digits, dots, underscores and hyphens")
	}
	done = model.Say("The database is adopted as a copy. Its buses are stopped, its alerts have no channel, and its group ids are still the original's")
	if groupSuffix != "" {
		done = model.Say("The database is adopted as a copy. Its buses are stopped, its alerts have no channel, and its group ids end in %v", groupSuffix)
	}
	return done, s.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.BeginDirectoryEdit(ctx, tx); err != nil {
			return err
		}
		installation, err := store.LockInstallation(ctx, tx)
		if err != nil {
			return err
		}
		if err := stopBuses(ctx, tx, actor, installation); err != nil {
			return err
		}
		if err := renameGroups(ctx, tx, groupSuffix, installation); err != nil {
			return err
		}
		if err := removeChannels(ctx, tx); err != nil {
			return err
		}
		if err := store.RenewIdentity(ctx, tx); err != nil {
			return err
		}
		return settle(ctx, tx, actor, done)
	})
}

// stopBuses refuses in a database that is at work, which is most likely the original under a mistaken URL.
func stopBuses(ctx context.Context, tx pgx.Tx, actor model.Actor, installation model.Installation) error {
	states, err := store.BusStates(ctx, tx)
	if err != nil {
		return err
	}
	slices.SortFunc(states, func(a, b store.BusState) int { return cmp.Compare(a.Bus, b.Bus) })
	for _, state := range states {
		if !installation.IsPaused() && (state.Started || len(state.Workers) > 0) {
			return model.Refuse(model.Conflict, "%v is not paused and has started buses, so it may be the original; if it is a copy, stop them first", installation.Present.Title())
		}
		if err := control.StopAtOnce(ctx, tx, state.Bus, actor.Name); err != nil {
			return err
		}
	}
	return nil
}

// renameGroups leaves alone a copy that has been adopted with this suffix, so that a restore script can be run again.
func renameGroups(ctx context.Context, tx pgx.Tx, suffix string, installation model.Installation) error {
	buses, err := store.ListBuses(ctx, tx)
	if err != nil {
		return err
	}
	buses = slices.DeleteFunc(buses, model.Bus.Sends)
	lacksSuffix := func(bus model.Bus) bool { return !strings.HasSuffix(bus.GroupID, suffix) }
	if suffix == "" || !installation.IsPaused() && !slices.ContainsFunc(buses, lacksSuffix) {
		return nil
	}
	// The longest go first, so that no group takes an id that another still has.
	slices.SortFunc(buses, func(a, b model.Bus) int { return cmp.Compare(len(b.GroupID), len(a.GroupID)) })
	for _, bus := range buses {
		if err := store.RenameGroup(ctx, tx, bus.ID, bus.GroupID+suffix); err != nil {
			return err
		}
	}
	return nil
}

func removeChannels(ctx context.Context, tx pgx.Tx) error {
	// Without the lock, an edit in between would make the save do nothing.
	if err := store.LockAlertSettings(ctx, tx); err != nil {
		return err
	}
	settings, err := store.LoadAlertSettings(ctx, tx)
	if err != nil {
		return err
	}
	settings.WebhookURL, settings.TelegramToken, settings.TelegramChat = nil, nil, ""
	_, err = store.SaveAlertSettings(ctx, tx, settings)
	return err
}
