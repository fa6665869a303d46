package directory

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/capture"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// errRollBack ends the transaction of a dry run, or of an edit that changes nothing. Committing the latter would
// raise the directory's revision, and make every worker reload.
var errRollBack = errors.New("the edit is rolled back")

type (
	changeFunc = func(tx pgx.Tx, d *model.Directory) error
	saveFunc   = func(tx pgx.Tx) ([]Change, error)
)

// edit lets change alter a copy of the directory, then checks, saves and journals the difference, all or nothing.
// A dry run does all of that and reports the changes, but keeps none. The caller has checked the actor's role.
func (s *Service) edit(ctx context.Context, actor model.Actor, dryRun bool, change changeFunc) ([]Change, error) {
	return s.editAll(ctx, actor, dryRun, change, func(pgx.Tx) ([]Change, error) { return nil, nil })
}

// editAll is edit with a step that saves, in the same transaction, what is no entry of the directory.
func (s *Service) editAll(ctx context.Context, actor model.Actor, dryRun bool, change changeFunc, saveRest saveFunc) (changes []Change, _ error) {
	err := capture.GivingWay(ctx, func(ctx context.Context) (err error) {
		changes, err = s.tryEdit(ctx, actor, dryRun, change, saveRest)
		return err
	})
	return changes, err
}

func (s *Service) tryEdit(ctx context.Context, actor model.Actor, dryRun bool, change changeFunc, saveRest saveFunc) ([]Change, error) {
	var changes []Change
	err := s.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.BeginDirectoryEdit(ctx, tx); err != nil {
			return err
		}
		before, err := store.LoadDirectory(ctx, tx)
		if err != nil {
			return err
		}
		// Loading again gives a copy that shares no slice with the first.
		after, err := store.LoadDirectory(ctx, tx)
		if err != nil {
			return err
		}
		if err := change(tx, after); err != nil {
			return err
		}
		addMissingBuses(after)
		if err := s.check(ctx, tx, before, after); err != nil {
			return err
		}
		changes, err = save(ctx, tx, before, after)
		if err != nil {
			return err
		}
		rest, err := saveRest(tx)
		if err != nil {
			return err
		}
		changes = append(changes, rest...)
		if dryRun || len(changes) == 0 {
			return errRollBack
		}
		return journal(ctx, tx, actor, before, changes)
	})
	if err != nil && !errors.Is(err, errRollBack) {
		return nil, err
	}
	return changes, nil
}

// journal files each change under the bus that it concerns, if there is one. A consumer that has moved concerns two.
func journal(ctx context.Context, tx pgx.Tx, actor model.Actor, before *model.Directory, changes []Change) error {
	// New buses have had their ids only since they were saved.
	saved, err := store.ListBuses(ctx, tx)
	if err != nil {
		return err
	}
	former := before.AllBuses()
	for _, change := range changes {
		event := model.Event{
			Level: model.LevelInfo, Kind: model.EventChange, Author: actor.Name, Bus: busOf(change.after, saved),
			Phrase: change.Phrase(), Details: model.Details{Fields: change.Fields},
		}
		left := busOf(change.before, former)
		stillExists := slices.ContainsFunc(saved, func(bus model.Bus) bool { return bus.ID == left })
		switch {
		case !stillExists || left == event.Bus:
		case event.Bus == 0:
			event.Bus = left
		default:
			event.FormerBus = left
		}
		if err := store.Journal(ctx, tx, event); err != nil {
			return err
		}
	}
	return nil
}

// busOf finds the bus that an entry is or belongs to. It returns zero for any other entry.
func busOf(entry model.Entry, buses []model.Bus) model.BusID {
	for _, bus := range buses {
		var isOwn bool
		switch entry := entry.(type) {
		case model.Consumer:
			isOwn = bus.Group == entry.Group
		case model.Bus:
			isOwn = bus.Group == entry.Group
		case model.Producer:
			isOwn = bus.Name == entry.Name
		}
		if isOwn {
			return bus.ID
		}
	}
	return 0
}

// addMissingBuses gives each new pair of cluster and group id a bus, named after the group id where that name is free.
func addMissingBuses(d *model.Directory) {
	for _, consumer := range d.Consumers {
		if d.BusOf(consumer.Group) != nil {
			continue
		}
		name := consumer.GroupID
		if d.Bus(name) != nil || d.Producer(name) != nil {
			name += "@" + consumer.Cluster
		}
		d.Buses = append(d.Buses, model.Bus{Name: name, Group: consumer.Group, PastEnd: model.PastEndToEnd})
	}
}
