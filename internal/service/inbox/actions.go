package inbox

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Action is something that a person does to messages.
type Action string

// The actions. Each passes over the messages that it does not apply to.
const (
	// Retry makes failed and retrying messages new.
	Retry Action = "retry"
	// Skip cancels unfinished messages.
	Skip Action = "skip"
	// Again makes finished messages new.
	Again Action = "again"
)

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

func (a Action) apply(ctx context.Context, tx pgx.Tx, filter store.InboxFilter) ([]store.Touched, error) {
	switch a {
	case Retry:
		return store.RetryMessages(ctx, tx, filter)
	case Skip:
		return store.CancelMessages(ctx, tx, filter, model.ReasonSkipped)
	case Again:
		return store.ProcessAgain(ctx, tx, filter)
	}
	return nil, model.RequireOneOf("action", a, Retry, Skip, Again)
}

// Do applies the action to the chosen messages, all or nothing, journals their offsets, and returns how many there were.
func (a Action) Do(ctx context.Context, db *store.DB, filter store.InboxFilter, author string) (total int64, err error) {
	err = db.Tx(ctx, func(tx pgx.Tx) error {
		touched, err := a.apply(ctx, tx, filter)
		if err != nil {
			return err
		}
		byBus := map[model.BusID][]model.Passage{}
		for _, t := range touched {
			byBus[t.Bus] = append(byBus[t.Bus], t.Passage)
		}
		for bus, passages := range byBus {
			var messages int64
			for _, passage := range passages {
				messages += passage.Messages
			}
			total += messages
			if err := journal(ctx, tx, bus, author, a.Summary(messages), model.Details{Passages: passages}); err != nil {
				return err
			}
		}
		return store.Notify(ctx, tx)
	})
	if store.IsLockTimeout(err) {
		err = model.Refuse(model.Conflict, "a slow handler is at work on these messages; try again, or block the consumer's processing first")
	}
	return total, err
}

func journal(ctx context.Context, tx pgx.Tx, bus model.BusID, author string, phrase model.Phrase, details model.Details) error {
	return store.Journal(ctx, tx, model.Event{Level: model.LevelInfo, Kind: model.EventInbox, Bus: bus, Author: author, Phrase: phrase, Details: details})
}

// ForgetHash lets the next message of one record be processed whatever its body.
func ForgetHash(ctx context.Context, db *store.DB, filter store.HashFilter, author string) error {
	return db.Tx(ctx, func(tx pgx.Tx) error {
		hashes, err := store.ListHashes(ctx, tx, filter)
		if err != nil || len(hashes) != 1 {
			return cmp.Or(err, model.ErrDeletedMeanwhile)
		}
		if _, err := store.DeleteHashes(ctx, tx, filter); err != nil {
			return err
		}
		phrase := model.Say("Hash forgotten: topic %v, key %v", hashes[0].Topic, string(hashes[0].Key))
		if hashes[0].Key == nil {
			phrase = model.Say("Hash forgotten: %v, offset %v", hashes[0].Title(), hashes[0].Record.Offset())
		}
		return journal(ctx, tx, hashes[0].Bus, author, phrase, model.Details{})
	})
}

// Count returns how many of the chosen messages the action applies to.
func (a Action) Count(ctx context.Context, db *store.DB, filter store.InboxFilter) (total int64, _ error) {
	for _, status := range map[Action][]model.Status{
		Retry: {model.StatusFailed, model.StatusRetrying},
		Skip:  {model.StatusFailed, model.StatusRetrying, model.StatusHeld, model.StatusNew},
		Again: {model.StatusProcessed, model.StatusCancelled},
	}[a] {
		if narrowed := filter; filter.Status == "" || filter.Status == status {
			narrowed.Status = status
			messages, err := store.CountInbox(ctx, db, narrowed)
			if total += messages; err != nil {
				return 0, err
			}
		}
	}
	return total, nil
}
