// Package outbox is what people do with a producer's messages: find them, retry, skip or send them again, backfill a
// table, and settle a disagreement with Kafka.
package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/deadline"
	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/outline"
	"tidemark/internal/store"
)

// Service works on the outbox. It only changes the database; whichever worker has the producer does the sending.
type Service struct{ db *store.DB }

// New returns the service.
func New(db *store.DB) *Service { return &Service{db: db} }

func validate(filter model.OutboxFilter) error {
	if filter.Status == "" {
		return nil
	}
	return model.RequireOneOf("status", filter.Status, model.OutboxStatuses()...)
}

// Each visits the chosen messages, newest first, without their bodies. Any role may call it.
func (s *Service) Each(ctx context.Context, actor model.Actor, filter model.OutboxFilter, visit func(model.OutboxEntry) error) error {
	if err := model.All(actor.Require(model.RoleViewer), validate(filter)); err != nil {
		return err
	}
	filter, err := s.withText(ctx, filter)
	if err == nil {
		err = store.EachOutboxEntry(ctx, s.db, filter, visit)
	}
	if err != nil && (errors.Is(ctx.Err(), context.DeadlineExceeded) || deadline.Expired(ctx)) {
		return model.Refuse(model.Unavailable, "the search takes too long; narrow it by producer, topic or status, or use tidemark outbox list")
	}
	return err
}

// withText narrows a filter to the messages that have its text, if it has one. The search is the inbox's and the viewer's.
func (s *Service) withText(ctx context.Context, filter model.OutboxFilter) (model.OutboxFilter, error) {
	if filter.Contains == "" {
		return filter, nil
	}
	text := payload.NewTextSearch(filter.Contains, filter.IgnoreCase)
	hasText := func(key, body []byte) bool { return text.In(key, payload.UTF8()) || text.In(body, payload.UTF8()) }
	var numbers []int64
	err := s.db.Tx(ctx, func(tx pgx.Tx) (err error) {
		numbers, err = store.FindOutgoing(ctx, tx, filter, hasText)
		return err
	})
	filter.Numbers = numbers
	return filter, err
}

// Message returns one message with its body. Any role may call it.
func (s *Service) Message(ctx context.Context, actor model.Actor, bus model.BusID, id model.OutgoingID) (found model.OutboxEntry, _ error) {
	err := s.Each(ctx, actor, model.OutboxFilter{Bus: bus, ID: id, Limit: 1}, func(entry model.OutboxEntry) error {
		found = entry
		return nil
	})
	if err == nil && (found.Number == 0 || id == model.OutgoingID{}) {
		err = model.Refuse(model.NotFound, "the outbox has no such message; it has expired, or a later change of its row was sent in its place")
	}
	return found, err
}

// Queue sums up a producer's messages. Any role may call it.
func (s *Service) Queue(ctx context.Context, actor model.Actor, bus model.BusID) (model.Queue, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return model.Queue{}, err
	}
	return store.LoadQueue(ctx, s.db, bus)
}

// change runs an edit of one producer's messages between two of the sender's transactions, and journals what it returns.
func (s *Service) change(ctx context.Context, actor model.Actor, bus model.BusID, edit func(pgx.Tx) (model.Phrase, error)) error {
	return s.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.LockProducer(ctx, tx, bus); err != nil {
			return err
		}
		done, err := edit(tx)
		if err != nil || done.IsZero() {
			return err
		}
		return store.Journal(ctx, tx, model.Event{Level: model.LevelInfo, Kind: model.EventOutbox, Bus: bus, Author: actor.Name, Phrase: done})
	})
}

// Retain removes the messages that were sent or skipped before the expiry. It is housekeeping, so it takes no actor.
func Retain(ctx context.Context, db *store.DB, expiry store.Expiry) error {
	producers, err := store.ProducerIDs(ctx, db)
	if err != nil {
		return err
	}
	for _, bus := range producers {
		for more := true; more; {
			err := db.Tx(ctx, func(tx pgx.Tx) (err error) {
				more, err = store.PruneSent(ctx, tx, bus, expiry)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Previous is the last message that was queued before another with the same topic and key.
type Previous struct {
	// Entry is nil if none was found, and GaveUp is set if that is because time ran out.
	Entry   *model.OutboxEntry
	GaveUp  bool
	Changes outline.Comparison
}

// Previous finds the previous message, and compares the bodies. A message with no key has none. Any role may call it.
func (s *Service) Previous(ctx context.Context, actor model.Actor, entry model.OutboxEntry) (previous Previous, _ error) {
	const patience = 3 * time.Second
	if err := actor.Require(model.RoleViewer); err != nil || entry.Key == nil || entry.Number <= 1 {
		return previous, err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	filter := model.OutboxFilter{Bus: entry.Bus, Topic: entry.Topic, Key: entry.Key, UpTo: entry.Number - 1, WithBodies: true, Limit: 1}
	err := store.EachOutboxEntry(limited, s.db, filter, func(earlier model.OutboxEntry) error {
		previous.Entry = &earlier
		previous.Changes = outline.Compare(
			payload.Decoded{Data: earlier.Body, Encoding: payload.UTF8()}, payload.Decoded{Data: entry.Body, Encoding: payload.UTF8()})
		return nil
	})
	if err != nil && limited.Err() != nil {
		return Previous{GaveUp: true}, nil
	}
	return previous, err
}
