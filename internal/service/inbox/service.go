// Package inbox shows the messages that buses have stored, and lets an operator retry them, skip them or process
// them again. It also shows and forgets the hashes that idempotent processing keeps.
package inbox

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Service lists stored messages and acts on them.
type Service struct {
	db *store.DB
	// clients reaches schema registries. The inbox asks nothing of a broker.
	clients *kafka.Clients
}

// New returns the service.
func New(db *store.DB, clients *kafka.Clients) *Service {
	return &Service{db: db, clients: clients}
}

var errSlowHandler = model.Refuse(model.Conflict, "a slow handler is at work on these messages; try again, or block the consumer's processing first")

// journal records a change to the inbox of one bus, in the transaction that makes the change.
func journal(ctx context.Context, tx pgx.Tx, actor model.Actor, bus model.BusID, phrase model.Phrase, details model.Details) error {
	return store.Journal(ctx, tx, model.Event{
		Level: model.LevelInfo, Kind: model.EventInbox, Bus: bus, Author: actor.Name, Phrase: phrase, Details: details,
	})
}
