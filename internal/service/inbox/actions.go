package inbox

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Action is something that a person does to messages.
type Action string

// The actions.
const (
	// Retry gives messages that have failed to their handler again.
	Retry Action = "retry"
	// Skip cancels messages without processing them, and releases those that they held back.
	Skip Action = "skip"
	// Again processes finished messages once more.
	Again Action = "again"
)

// Statuses lists the statuses of the messages that the action applies to; it passes over all others.
// Buttons, flags, counts and the action itself all follow this list. It is empty for an unknown action.
func (a Action) Statuses() []model.Status {
	switch a {
	case Retry:
		return []model.Status{model.StatusFailed, model.StatusRetrying}
	case Skip:
		return []model.Status{model.StatusFailed, model.StatusRetrying, model.StatusHeld, model.StatusNew}
	case Again:
		return []model.Status{model.StatusProcessed, model.StatusCancelled}
	}
	return nil
}

// AppliesTo reports whether the action changes a message of that status. The empty status stands for messages of
// every status, as it does in a Filter, and every action applies to some of those.
func (a Action) AppliesTo(status model.Status) bool {
	return status == "" || slices.Contains(a.Statuses(), status)
}

// Validate refuses an action that does not exist.
func (a Action) Validate() error { return model.RequireOneOf("action", a, Retry, Skip, Again) }

// Summary says what the action did to so many messages.
func (a Action) Summary(messages int64) model.Phrase {
	switch a {
	case Skip:
		return model.Say("Messages skipped: %v", messages)
	case Again:
		return model.Say("Messages queued to be processed again: %v", messages)
	case Retry:
	}
	return model.Say("Messages queued for a retry: %v", messages)
}

// Count returns how many of the chosen messages the action applies to. It changes nothing, but is a step towards
// Do, and so needs an operator too.
func (s *Service) Count(ctx context.Context, actor model.Actor, action Action, filter Filter) (int64, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return 0, err
	}
	query, err := filter.checked()
	if err := model.All(action.Validate(), err); err != nil {
		return 0, err
	}
	// Each status is counted by itself, because the store can then rule out whole batches by an index.
	var total int64
	for _, status := range action.Statuses() {
		if filter.Status != "" && filter.Status != status {
			continue
		}
		query.Status = status
		messages, err := store.CountInbox(ctx, s.db, query)
		if err != nil {
			return 0, explainTimeout(ctx, err)
		}
		total += messages
	}
	return total, nil
}

// Do applies the action to the chosen messages, all or nothing, and returns how many it changed. The journal gets
// their offsets. It needs an operator.
func (s *Service) Do(ctx context.Context, actor model.Actor, action Action, filter Filter) (int64, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return 0, err
	}
	query, err := filter.checked()
	if err := model.All(action.Validate(), err); err != nil {
		return 0, err
	}
	var total int64
	err = s.db.Tx(ctx, func(tx pgx.Tx) error {
		touched, err := action.apply(ctx, tx, query)
		if err != nil {
			return err
		}
		total, err = journalByBus(ctx, tx, actor, action, touched)
		if err != nil {
			return err
		}
		return store.Notify(ctx, tx)
	})
	if store.IsLockTimeout(err) {
		return 0, model.Refuse(model.Conflict, "a slow handler is at work on these messages; try again, or block the consumer's processing first")
	}
	return total, err
}

func (a Action) apply(ctx context.Context, tx pgx.Tx, query store.InboxFilter) ([]store.Touched, error) {
	query.Among = a.Statuses()
	switch a {
	case Retry:
		return store.RetryMessages(ctx, tx, query)
	case Skip:
		return store.CancelMessages(ctx, tx, query, model.ReasonSkipped)
	case Again:
		return store.ProcessAgain(ctx, tx, query)
	}
	return nil, a.Validate()
}

// journalByBus writes one event for each bus whose messages were changed, and returns the number of messages in all.
func journalByBus(ctx context.Context, tx pgx.Tx, actor model.Actor, action Action, touched []store.Touched) (int64, error) {
	byBus := map[model.BusID][]model.Passage{}
	for _, partition := range touched {
		byBus[partition.Bus] = append(byBus[partition.Bus], partition.Passage)
	}
	var total int64
	for bus, passages := range byBus {
		var messages int64
		for _, passage := range passages {
			messages += passage.Messages
		}
		if err := journal(ctx, tx, actor, bus, action.Summary(messages), model.Details{Passages: passages}); err != nil {
			return 0, err
		}
		total += messages
	}
	return total, nil
}
