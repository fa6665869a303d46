package reset

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

// EachRegisterRow visits the register's rows across buses, newest first. It stops at visit's first error.
// Any role may call it.
func (s *Service) EachRegisterRow(ctx context.Context, actor model.Actor, filter model.RegisterFilter, visit func(model.RegisterRow) error) error {
	if err := actor.Require(model.RoleViewer); err != nil {
		return err
	}
	// A row stands for a whole hour, so the one in which From lies counts too.
	filter.From = filter.From.Truncate(time.Hour)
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

// EditResult is what EditRegisterRow found.
type EditResult struct {
	// Unchecked is true if the position was set though Kafka did not give the partition's bounds.
	Unchecked bool
}

// EditRegisterRow sets or deletes one row of a stopped bus. If that moves the position, the inbox follows as it does
// a reset. A new position outside the log is refused; one that cannot be compared with the log is set, and is
// checked when the bus starts. An operator may call it.
func (s *Service) EditRegisterRow(ctx context.Context, actor model.Actor, edit RowEdit) (EditResult, error) {
	editable, err := s.RegisterRow(ctx, actor, edit.Key) // This checks the role.
	if err != nil {
		return EditResult{}, err
	}
	if edit.Position != nil {
		if err := model.RequireBetween("position", *edit.Position, 0, math.MaxInt64); err != nil {
			return EditResult{}, err
		}
	}
	var result EditResult
	var topicID model.TopicID
	if edit.Position != nil && *edit.Position != edit.Seen && editable.Row.Current {
		log, err := s.bounds(ctx, edit.Key)
		switch {
		case err != nil:
			return EditResult{}, err
		case log == nil:
			result.Unchecked = true
		case *edit.Position < log.Earliest || *edit.Position > log.Latest:
			return EditResult{}, model.RefuseField("position", "offset %v is outside the log, which runs from %v to %v", *edit.Position, log.Earliest, log.Latest)
		default:
			topicID = log.TopicID
		}
	}
	return result, control.WhileStopped(ctx, s.db, edit.Key.Bus, func(tx pgx.Tx) error {
		found, err := store.EditRegisterRow(ctx, tx, actor.Name, edit.Key, edit.Seen, edit.Position, topicID)
		if err != nil {
			return err
		}
		if !found {
			return model.Refuse(model.Conflict, "this row has changed since the page was opened; open it again")
		}
		return nil
	})
}

// bounds asks Kafka for the bounds of a row's partition. They are nil if it does not give them.
func (s *Service) bounds(ctx context.Context, key model.RegisterKey) (*model.Bounds, error) {
	directory, bus, err := s.loadBus(ctx, key.Bus)
	if err != nil {
		return nil, err
	}
	table := position.TableOf([]model.TopicPartition{key.TopicPartition}, nil)
	table.Ask(ctx, s.clients, directory, bus)
	for _, row := range table.Rows {
		if row.TopicPartition == key.TopicPartition {
			return row.Bounds, nil
		}
	}
	return nil, nil
}
