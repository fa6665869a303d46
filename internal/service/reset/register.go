package reset

import (
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// EachRegisterRow visits the register's rows across buses, newest first. It stops at visit's first error.
// Any role may call it.
func (s *Service) EachRegisterRow(ctx context.Context, actor model.Actor, filter model.RegisterFilter, visit func(model.RegisterRow) error) error {
	if err := actor.Require(model.RoleViewer); err != nil {
		return err
	}
	return store.EachRegisterRow(ctx, s.db, filter, visit)
}

// EditableRow is a row of the register that someone is about to edit.
type EditableRow struct {
	Bus model.Bus
	Row model.RegisterRow
	// Running is true if the bus is started or still finishing, in which case an edit is refused.
	Running bool
}

// RegisterRow reads one row for editing. An operator may call it.
func (s *Service) RegisterRow(ctx context.Context, actor model.Actor, key model.RegisterKey) (EditableRow, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return EditableRow{}, err
	}
	_, bus, err := s.loadBus(ctx, key.Bus)
	if err != nil {
		return EditableRow{}, err
	}
	var row *model.RegisterRow
	filter := model.RegisterFilter{Bus: key.Bus, Topic: key.Topic, Partition: &key.Partition, From: key.Period, Until: key.Period}
	err = store.EachRegisterRow(ctx, s.db, filter, func(found model.RegisterRow) error {
		row = &found
		return nil
	})
	if err != nil {
		return EditableRow{}, err
	}
	if row == nil {
		return EditableRow{}, model.ErrDeletedMeanwhile
	}
	running, err := s.isRunning(ctx, key.Bus)
	if err != nil {
		return EditableRow{}, err
	}
	return EditableRow{Bus: *bus, Row: *row, Running: running}, nil
}

// RowEdit is a change to one row of the register.
type RowEdit struct {
	Key model.RegisterKey
	// Seen is the position that the person saw. The edit is refused if the row holds another.
	Seen int64
	// Position is the new position, or nil to delete the row.
	Position *int64
}

// EditRegisterRow sets or deletes one row of a stopped bus, exactly as the same edit in SQL would: the position is
// not compared with the log, and no inbox entry is cancelled. An operator may call it.
func (s *Service) EditRegisterRow(ctx context.Context, actor model.Actor, edit RowEdit) error {
	if err := actor.Require(model.RoleOperator); err != nil {
		return err
	}
	if edit.Position != nil {
		if err := model.RequireBetween("position", *edit.Position, 0, math.MaxInt64); err != nil {
			return err
		}
	}
	return control.WhileStopped(ctx, s.db, edit.Key.Bus, func(tx pgx.Tx) error {
		found, err := store.EditRegisterRow(ctx, tx, actor.Name, edit.Key, edit.Seen, edit.Position)
		if err != nil {
			return err
		}
		if !found {
			return model.Refuse(model.Conflict, "this row has changed since the page was opened; open it again")
		}
		return nil
	})
}
