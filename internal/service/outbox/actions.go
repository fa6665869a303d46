package outbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/capture"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Action is something that is done to the messages that a filter chooses.
type Action string

// The actions.
const (
	Retry Action = "retry"
	Skip  Action = "skip"
	Again Action = "again"
)

// Narrow gives a script's filter its default status, so that a bare "skip" cannot cancel the whole queue. It refuses
// a bare "again", which would repeat all that was ever sent.
func (a Action) Narrow(filter model.OutboxFilter) (model.OutboxFilter, error) {
	if filter.ID != (model.OutgoingID{}) || filter.Status != "" {
		return filter, nil
	}
	if a == Again && filter.Key == nil && filter.Topic == "" && filter.Contains == "" {
		return filter, model.Refuse(model.Invalid, "choose the messages by id, key, topic, contains or status")
	}
	filter.Status = a.Statuses()[0]
	return filter, nil
}

// Validate refuses an action that is none of those.
func (a Action) Validate() error { return model.RequireOneOf("action", a, Retry, Skip, Again) }

// Statuses lists those of the messages that the action takes.
func (a Action) Statuses() []model.OutboxStatus {
	switch a {
	case Retry:
		return []model.OutboxStatus{model.OutboxFailed}
	case Skip:
		return []model.OutboxStatus{model.OutboxFailed, model.OutboxHeld, model.OutboxQueued}
	case Again:
	}
	return []model.OutboxStatus{model.OutboxSent, model.OutboxCancelled}
}

// AppliesTo reports whether the action takes messages of a status.
func (a Action) AppliesTo(status model.OutboxStatus) bool {
	return slices.Contains(a.Statuses(), status)
}

// Summary says what the action has done.
func (a Action) Summary(messages int64) model.Phrase {
	switch a {
	case Retry:
		return model.Say("Outgoing messages retried: %v", messages)
	case Skip:
		return model.Say("Outgoing messages skipped: %v", messages)
	case Again:
	}
	return model.Say("Outgoing messages queued again: %v", messages)
}

// Selection is what an action would take now.
type Selection struct {
	Messages int64
	// Examples are the newest few of them, without their bodies.
	Examples []model.OutboxEntry
	// UpTo, as the filter's, leaves out the messages that are queued afterwards.
	UpTo int64
}

// Select counts the messages that an action would take. Any role may call it.
func (s *Service) Select(ctx context.Context, actor model.Actor, action Action, filter model.OutboxFilter) (selection Selection, err error) {
	if err := model.All(actor.Require(model.RoleViewer), action.Validate()); err != nil {
		return selection, err
	}
	if selection.UpTo, err = store.LastOutgoingNumber(ctx, s.db); err != nil {
		return selection, err
	}
	filter.UpTo = selection.UpTo
	err = s.Each(ctx, actor, filter, func(entry model.OutboxEntry) error {
		const mostExamples = 10
		if !action.AppliesTo(entry.Status) {
			return nil
		}
		selection.Messages++
		if len(selection.Examples) < mostExamples {
			selection.Examples = append(selection.Examples, entry)
		}
		return nil
	})
	return selection, err
}

// Do applies an action to the chosen messages of one producer, and returns how many it changed. An operator may call it.
func (s *Service) Do(ctx context.Context, actor model.Actor, action Action, filter model.OutboxFilter) (messages int64, _ error) {
	if err := model.All(actor.Require(model.RoleOperator), action.Validate(), validate(filter), model.Require("producer", filter.Bus != 0)); err != nil {
		return 0, err
	}
	// The search comes before the lock, so that the sender does not wait for it.
	filter, err := s.withText(ctx, filter)
	if err != nil {
		return 0, err
	}
	err = s.change(ctx, actor, filter.Bus, func(tx pgx.Tx) (done model.Phrase, err error) {
		messages, err = action.apply(ctx, tx, filter)
		if err != nil || messages == 0 {
			return done, err
		}
		done = action.Summary(messages)
		if filter.ID != (model.OutgoingID{}) {
			done = model.Say("%v; %v", done, filter.ID.String())
		}
		return done, nil
	})
	return messages, err
}

func (a Action) apply(ctx context.Context, tx pgx.Tx, filter model.OutboxFilter) (int64, error) {
	switch a {
	case Retry:
		return store.RetryOutgoing(ctx, tx, filter)
	case Skip:
		return store.SkipOutgoing(ctx, tx, filter)
	case Again:
		return store.SendAgain(ctx, tx, filter)
	}
	return 0, a.Validate()
}

// Backfill asks for every row of a topic's table to be sent, and first puts back any of its triggers that are missing.
// The producer does the work whenever it runs. An operator may call it.
func (s *Service) Backfill(ctx context.Context, actor model.Actor, bus model.BusID, topic string) error {
	if err := actor.Require(model.RoleOperator); err != nil {
		return err
	}
	return capture.GivingWay(ctx, func(ctx context.Context) error { return s.tryBackfill(ctx, actor, bus, topic) })
}

func (s *Service) tryBackfill(ctx context.Context, actor model.Actor, bus model.BusID, topic string) error {
	return s.change(ctx, actor, bus, func(tx pgx.Tx) (done model.Phrase, _ error) {
		directory, err := store.LoadDirectory(ctx, tx)
		if err != nil {
			return done, err
		}
		publication, err := directory.ProducerByID(bus).RequireTable(topic)
		if err != nil {
			return done, err
		}
		source, err := capture.Describe(ctx, tx, *publication)
		if err == nil {
			err = source.Install(ctx, tx, bus)
		}
		if err != nil {
			return done, err
		}
		expected, err := source.EstimateRows(ctx, tx)
		if err != nil {
			return done, err
		}
		return model.Say("Backfill requested: topic %v", topic), store.BeginBackfill(ctx, tx, bus, topic, expected)
	})
}

// Resume lets a halted producer go on from the database's last batch. With sendsAgain it first sends the batches that
// Kafka has lost, as far as they are kept. It returns what it has done. An operator may call it.
func (s *Service) Resume(ctx context.Context, actor model.Actor, bus model.BusID, sendsAgain bool) (done model.Phrase, _ error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return done, err
	}
	err := s.change(ctx, actor, bus, func(tx pgx.Tx) (model.Phrase, error) {
		halt, err := store.LoadHalt(ctx, tx, bus)
		switch {
		case err != nil:
			return done, err
		case halt == nil:
			return done, model.Refuse(model.Conflict, "the producer has not halted, so there is nothing to resume; if it is stopped, start it")
		case sendsAgain && !halt.IsBehind:
			return done, model.Refuse(model.Conflict, "Kafka has lost nothing, so there is nothing to send again; resume without that")
		}
		done = model.Say("Resumed after batch %v", halt.DatabaseBatch)
		if sendsAgain {
			messages, err := store.Unconfirm(ctx, tx, bus, halt.KafkaBatch)
			if err != nil {
				return done, err
			}
			done = model.Say("Resumed; kept messages that are sent again: %v", messages)
		}
		return done, store.Believe(ctx, tx, bus)
	})
	return done, err
}
