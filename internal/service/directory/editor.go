// Package directory edits the directory. Every edit, from a file, a command or a page, goes through Editor.
package directory

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Editor edits the directory in one person's name.
type Editor struct {
	DB      *store.DB
	Keyring secret.Keyring
	Author  string
	// DryRun makes every check and reports the changes, but keeps none.
	DryRun bool
}

var errNothingToKeep = errors.New("the edit is rolled back")

// edit lets change alter a copy of the directory, then checks, saves and journals the difference, all or nothing.
func (e Editor) edit(ctx context.Context, change func(tx pgx.Tx, d *model.Directory) error) (changes []Change, err error) {
	err = e.DB.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.BeginDirectoryEdit(ctx, tx); err != nil {
			return err
		}
		before, err := store.LoadDirectory(ctx, tx)
		if err != nil {
			return err
		}
		after, err := store.LoadDirectory(ctx, tx)
		if err != nil {
			return err
		}
		if err := change(tx, after); err != nil {
			return err
		}
		addMissingBuses(after)
		if err := e.check(ctx, tx, before, after); err != nil {
			return err
		}
		if changes, err = save(ctx, tx, before, after); err != nil {
			return err
		}
		if e.DryRun || len(changes) == 0 {
			return errNothingToKeep
		}
		return e.journal(ctx, tx, changes)
	})
	if errors.Is(err, errNothingToKeep) {
		err = nil
	}
	return changes, err
}

func (e Editor) journal(ctx context.Context, tx pgx.Tx, changes []Change) error {
	for _, change := range changes {
		err := store.Journal(ctx, tx, model.Event{
			Level: model.LevelInfo, Kind: model.EventChange, Author: e.Author,
			Phrase: change.Phrase(), Details: model.Details{Fields: change.Fields},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addMissingBuses gives each new pair of cluster and group id a bus, named after the group id where that name is free.
func addMissingBuses(d *model.Directory) {
	for _, consumer := range d.Consumers {
		if d.BusOf(consumer.Group) != nil {
			continue
		}
		name := consumer.GroupID
		if d.Bus(name) != nil {
			name += "@" + consumer.Cluster
		}
		d.Buses = append(d.Buses, model.Bus{Name: name, Group: consumer.Group, PastEnd: model.PastEndToEnd})
	}
}

// Stages chooses among a consumer's two stages.
type Stages struct{ Reading, Processing bool }

// SetBlocked blocks or unblocks stages of a consumer.
func (e Editor) SetBlocked(ctx context.Context, name string, stages Stages, blocked bool) ([]Change, error) {
	return e.edit(ctx, func(_ pgx.Tx, d *model.Directory) error {
		consumer, err := d.RequireConsumer(name)
		if err != nil {
			return err
		}
		if stages.Reading {
			consumer.ReadingBlocked = blocked
		}
		if stages.Processing {
			consumer.ProcessingBlocked = blocked
		}
		return nil
	})
}

// firstError runs steps until one fails.
func firstError(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
