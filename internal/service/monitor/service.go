// Package monitor says how the installation is doing: each bus's state and figures, the journal, readiness and metrics.
// It reads only the database, so it answers while Kafka is down. Lags come from the samples that [Sample] stores.
package monitor

import (
	"context"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Service reports how the installation is doing. None of its methods changes anything.
type Service struct {
	db *store.DB
}

// New returns the service.
func New(db *store.DB) *Service {
	return &Service{db: db}
}

// Report describes one bus, or with zero every bus, worst first. Any role may call it.
func (s *Service) Report(ctx context.Context, actor model.Actor, only model.BusID) (Report, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return Report{}, err
	}
	return Load(ctx, s.db, only)
}

// Journal lists the journal's entries, newest first. The filter should have a limit. Any role may call it.
func (s *Service) Journal(ctx context.Context, actor model.Actor, filter model.JournalFilter) ([]model.Event, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	return store.Events(ctx, s.db, filter)
}

// EachJournalEntry is Journal for more entries than should be held in memory. It stops at visit's first error.
// Any role may call it.
func (s *Service) EachJournalEntry(ctx context.Context, actor model.Actor, filter model.JournalFilter, visit func(model.Event) error) error {
	if err := actor.Require(model.RoleViewer); err != nil {
		return err
	}
	return store.EachEvent(ctx, s.db, filter, visit)
}

// Readiness says whether this process can do its work.
type Readiness struct {
	Ready bool
	// Reason says why not, in English.
	Reason string
}

// Readiness checks that the database answers and takes writes. It leaves Kafka out, since the console is most
// needed while a cluster is down. It takes no actor: a load balancer's probe does not sign in.
func (s *Service) Readiness(ctx context.Context) Readiness {
	readOnly, err := store.ReadOnly(ctx, s.db.Chores())
	switch {
	case err != nil:
		return Readiness{Reason: "the database does not answer"}
	case readOnly:
		return Readiness{Reason: "the database is read-only"}
	}
	return Readiness{Ready: true}
}
