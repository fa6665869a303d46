package inbox

import (
	"context"
	"encoding/hex"
	"slices"
	"time"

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

// Narrow gives a script's filter its default status. Retry and Skip take only failed messages unless they are told
// otherwise, so that a bare "skip" cannot cancel the whole backlog. It refuses a filter that would reach every bus.
// The console needs neither guard, since a person there confirms a Selection.
func (a Action) Narrow(filter Filter) (Filter, error) {
	if filter.ID != (model.MessageID{}) {
		return filter, nil
	}
	if filter.Bus == 0 && filter.Consumer == 0 {
		return filter, model.Refuse(model.Invalid, "choose the messages by bus, consumer or id")
	}
	if a != Again && filter.Status == "" {
		filter.Status = model.StatusFailed
	}
	return filter, nil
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

// selectionLifetime is how long a person may take, at least, to confirm an action.
const selectionLifetime = 24 * time.Hour

// Selection is the messages that an action applied to at one moment.
type Selection struct {
	// ID goes into Filter.Selection.
	ID       string
	Messages int64
}

// Select records which of the chosen messages the action applies to, for a person to confirm. Given the selection's
// id, Do leaves alone every message that has arrived, or come to match the filter, since. Select changes no message,
// but is a step towards Do, and so needs an operator too.
func (s *Service) Select(ctx context.Context, actor model.Actor, action Action, filter Filter) (Selection, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return Selection{}, err
	}
	query, err := filter.checked()
	if err := model.All(action.Validate(), err); err != nil {
		return Selection{}, err
	}
	query.Among = action.Statuses()
	query.Unfinished = action != Again
	if query, err = s.withText(ctx, filter, query); err != nil {
		return Selection{}, err
	}
	id, messages, err := store.SaveSelection(ctx, s.db, query, selectionLifetime)
	return Selection{ID: hex.EncodeToString(id[:]), Messages: messages}, explainTimeout(ctx, err)
}

// AgainCounts divides the finished messages of a filter by whether their key has a later processed message.
type AgainCounts struct{ Latest, Superseded int64 }

// CountAgain previews processing messages again, whether or not the filter leaves out the superseded. Any role may call it.
func (s *Service) CountAgain(ctx context.Context, actor model.Actor, filter Filter) (counts AgainCounts, _ error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return counts, err
	}
	query, err := filter.checked()
	if err != nil {
		return counts, err
	}
	query.Among = Again.Statuses()
	if query, err = s.withText(ctx, filter, query); err != nil {
		return counts, err
	}
	err = s.db.Snapshot(ctx, func(tx pgx.Tx) error {
		query.LeavesSuperseded = false
		all, err := store.CountInbox(ctx, tx, query)
		if err != nil {
			return err
		}
		query.LeavesSuperseded = true
		counts.Latest, err = store.CountInbox(ctx, tx, query)
		counts.Superseded = all - counts.Latest
		return err
	})
	return counts, explainTimeout(ctx, err)
}

var errSelectionGone = model.Refuse(model.Conflict, "this confirmation is out of date; open it again")

// Do applies the action to the chosen messages, all or nothing, and returns how many it changed. The journal gets
// their offsets. A selection serves once, so a form that is sent twice changes nothing more. It needs an operator.
func (s *Service) Do(ctx context.Context, actor model.Actor, action Action, filter Filter) (int64, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return 0, err
	}
	query, err := filter.checked()
	if err := model.All(action.Validate(), err); err != nil {
		return 0, err
	}
	query.Unfinished = action != Again
	if query, err = s.withText(ctx, filter, query); err != nil {
		return 0, err
	}
	for range action.attempts() {
		var total int64
		err := s.db.Tx(ctx, func(tx pgx.Tx) (err error) {
			total, err = action.do(ctx, tx, actor, query)
			return err
		})
		if !store.IsLockTimeout(err) {
			return total, err
		}
	}
	return 0, errSlowHandler
}

// attempts is how many times the action waits five seconds for a handler. A retry is worth waiting for, since its
// messages stay as they are meanwhile. Between attempts, the lanes that it had already locked move on.
func (a Action) attempts() int {
	if a == Retry {
		return 24
	}
	return 1
}

func (a Action) do(ctx context.Context, tx pgx.Tx, actor model.Actor, query store.InboxFilter) (int64, error) {
	confirmed := query.Selection != store.SelectionID{}
	if confirmed {
		found, err := store.LockSelection(ctx, tx, query.Selection)
		if err != nil {
			return 0, err
		}
		if !found {
			return 0, errSelectionGone
		}
	}
	touched, err := a.apply(ctx, tx, query)
	if err != nil {
		return 0, err
	}
	if confirmed {
		if err := store.EmptySelection(ctx, tx, query.Selection); err != nil {
			return 0, err
		}
	}
	total, err := journalByBus(ctx, tx, actor, a, touched)
	if err != nil {
		return 0, err
	}
	return total, store.Notify(ctx, tx)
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
