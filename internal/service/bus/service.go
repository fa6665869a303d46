// Package bus is what people do with a bus: start it, stop it, ask for one run, and look at it.
package bus

import (
	"context"
	"slices"

	"tidemark/internal/control"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Service starts and stops buses, and describes them. It only records what is wanted; the workers of any
// serving process then do it.
type Service struct {
	db      *store.DB
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}

// StartResult is what Start found.
type StartResult struct {
	// HasWorker is false if no process is serving, in which case the bus is started but nothing moves yet.
	HasWorker bool
	// Pause says why nothing moves in a database that may be a copy. Otherwise it is zero.
	Pause model.Phrase
	// WasStarted is true if there was nothing to do.
	WasStarted bool
}

// Start asks the workers to run a bus, continuously or by its schedule. Starting a started bus changes nothing.
// An operator may call it.
func (s *Service) Start(ctx context.Context, actor model.Actor, id model.BusID) (StartResult, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return StartResult{}, err
	}
	workers, err := store.LiveWorkers(ctx, s.db)
	if err != nil {
		return StartResult{}, err
	}
	installation, err := store.LoadInstallation(ctx, s.db)
	if err != nil {
		return StartResult{}, err
	}
	before, err := store.LoadBusState(ctx, s.db, id)
	if err != nil {
		return StartResult{}, err
	}
	if err := control.Start(ctx, s.db, id, actor.Name); err != nil {
		return StartResult{}, err
	}
	hasWorker := slices.ContainsFunc(workers, func(w model.Worker) bool { return w.Serves })
	return StartResult{HasWorker: hasWorker, Pause: installation.Pause(), WasStarted: before.Started}, nil
}

// Stop asks the workers to stop a bus, and returns while they may still be finishing their batches. It reports
// whether there was anything to stop. An operator may call it.
func (s *Service) Stop(ctx context.Context, actor model.Actor, id model.BusID) (changed bool, _ error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return false, err
	}
	before, err := store.LoadBusState(ctx, s.db, id)
	if err != nil {
		return false, err
	}
	_, err = control.Stop(ctx, s.db, id, actor.Name)
	return !control.IsStoppedOrStopping(before), err
}

// StopAndWait is Stop that returns only when the workers have finished, or their leases have run out.
// An operator may call it.
func (s *Service) StopAndWait(ctx context.Context, actor model.Actor, id model.BusID) error {
	if err := actor.Require(model.RoleOperator); err != nil {
		return err
	}
	run, err := control.Stop(ctx, s.db, id, actor.Name)
	if err != nil {
		return err
	}
	return control.AwaitEnd(ctx, s.db, id, run)
}

// RequestRun asks a serving process to read a bus once, up to the present ends of its topics.
// It refuses if the bus is already in a run. An operator may call it.
func (s *Service) RequestRun(ctx context.Context, actor model.Actor, id model.BusID) error {
	if err := actor.Require(model.RoleOperator); err != nil {
		return err
	}
	return control.RequestRun(ctx, s.db, id, actor.Name)
}

// AcknowledgeWarning takes a warning off the bus's page. The warning is the id of a correction in the journal,
// where it stays. It reports whether the warning was still on the page. An operator may call it.
func (s *Service) AcknowledgeWarning(ctx context.Context, actor model.Actor, id model.BusID, warning int64) (changed bool, _ error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return false, err
	}
	return control.Acknowledge(ctx, s.db, id, warning, actor.Name)
}
