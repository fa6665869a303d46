// Package reset changes a bus's positions because a person asks to.
//
// A reset has two parts. A preview turns a [Request] into a [Plan], which has the old and the new offset of each
// partition, and changes nothing. Applying then sets exactly the plan's offsets, whatever has been written to Kafka
// since. The plan may travel through a browser in between, so it is checked again before it is applied.
//
// The package also shows and edits single rows of the register, which is the hourly history of positions.
package reset

import (
	"context"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

// Service previews and applies changes of positions.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}

// Target is a bus whose positions someone is about to reset.
type Target struct {
	Bus model.Bus
	// Running is true if the bus is started or still finishing, so that a plan needs ApplyOptions.Interrupt.
	Running bool
	// Positions has only what the database knows, so a partition that was never read may have no row.
	Positions model.PositionTable
}

// Target describes what a reset of a bus can choose from, without asking Kafka. An operator may call it.
func (s *Service) Target(ctx context.Context, actor model.Actor, id model.BusID) (Target, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return Target{}, err
	}
	directory, bus, err := s.loadBus(ctx, id)
	if err != nil {
		return Target{}, err
	}
	running, err := s.isRunning(ctx, id)
	if err != nil {
		return Target{}, err
	}
	table, err := position.Load(ctx, s.db, directory, bus)
	if err != nil {
		return Target{}, err
	}
	return Target{Bus: *bus, Running: running, Positions: table.PositionTable}, nil
}

// Preview is a plan for a bus, with what a person should know before applying it.
type Preview struct {
	Plan Plan
	// MeetsHashes is true if an idempotent consumer would cancel, as repeats, what the plan reads again.
	// ApplyOptions.ForgetHashes prevents that.
	MeetsHashes bool
}

// Preview works out a plan, and changes nothing. An operator may call it.
func (s *Service) Preview(ctx context.Context, actor model.Actor, id model.BusID, request Request) (Preview, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return Preview{}, err
	}
	return s.preview(ctx, id, request)
}

// PreviewUndo works out a plan that brings back the positions which a reset replaced, and changes nothing.
// The event is the id of that reset in the journal. An operator may call it.
func (s *Service) PreviewUndo(ctx context.Context, actor model.Actor, id model.BusID, event int64) (Preview, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return Preview{}, err
	}
	events, err := store.Events(ctx, s.db, model.JournalFilter{ID: event, Bus: id, Kind: model.EventReset, Limit: 1})
	if err != nil {
		return Preview{}, err
	}
	// The id is compared because a filter takes zero to mean any entry.
	if len(events) == 0 || events[0].ID != event || len(events[0].Details.Moves) == 0 {
		return Preview{}, model.Refuse(model.NotFound, "the journal has no such reset of this bus")
	}
	request := Request{Strategy: File}
	for _, move := range events[0].Details.Moves {
		request.Moves = append(request.Moves, model.Move{TopicPartition: move.TopicPartition, To: move.From})
	}
	return s.preview(ctx, id, request)
}

func (s *Service) preview(ctx context.Context, id model.BusID, request Request) (Preview, error) {
	directory, bus, err := s.loadBus(ctx, id)
	if err != nil {
		return Preview{}, err
	}
	table, err := position.Load(ctx, s.db, directory, bus)
	if err != nil {
		return Preview{}, err
	}
	table.Ask(ctx, s.clients, directory, bus)
	client, _ := s.clients.ForBus(directory, bus) // Ask has met the same error, and kept it as the table's Unreachable.
	plan, err := PlanFor(ctx, table, client, bus.Title(), request)
	if err != nil {
		return Preview{}, err
	}
	for i := range plan {
		if err := plan[i].countEntries(ctx, s.db, id); err != nil {
			return Preview{}, err
		}
	}
	return Preview{Plan: plan, MeetsHashes: plan.meetsHashes(directory.ConsumersOf(bus.Group))}, nil
}

func (s *Service) loadBus(ctx context.Context, id model.BusID) (*model.Directory, *model.Bus, error) {
	directory, err := s.db.Directory(ctx)
	if err != nil {
		return nil, nil, err
	}
	bus := directory.BusByID(id)
	if bus == nil {
		return nil, nil, model.ErrDeletedMeanwhile
	}
	return directory, bus, nil
}

// isRunning reports whether the bus is started or still finishing, when its positions cannot be changed.
func (s *Service) isRunning(ctx context.Context, id model.BusID) (bool, error) {
	state, err := store.LoadBusState(ctx, s.db, id)
	return state.Started || state.Run != 0 || state.Resume.Kind != "", err
}
