package reset

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Applier applies plans to one bus, in one person's name.
type Applier struct {
	DB     *store.DB
	Bus    model.BusID
	Author string
	// ForgetHashes lets an idempotent consumer really process what the plan's partitions read again.
	ForgetHashes bool
}

// Apply applies a plan, all or nothing. It refuses if the bus is running, or a position has moved since the preview.
func (a Applier) Apply(ctx context.Context, plan Plan) error { return a.apply(ctx, plan, false) }

// ApplyRunning stops the bus, applies the plan and starts the bus again. The bus has read on since the preview:
// a rewind still goes to the previewed offset, but a move forward that it has passed does not become a rewind.
func (a Applier) ApplyRunning(ctx context.Context, plan Plan) error {
	return control.Interrupt(ctx, a.DB, a.Bus, a.Author, func(ctx context.Context) error { return a.apply(ctx, plan, true) })
}

func (a Applier) apply(ctx context.Context, plan Plan, wasRunning bool) error {
	return control.WhileStopped(ctx, a.DB, a.Bus, func(tx pgx.Tx) error {
		var (
			details   model.Details
			forgotten int64
		)
		for _, step := range plan {
			at, found, err := store.CurrentPosition(ctx, tx, a.Bus, step.TopicPartition)
			if err != nil {
				return err
			}
			if moved := found != (step.From != nil) || found && at.Offset != *step.From; moved {
				if !wasRunning || !found {
					return model.Refuse(model.Conflict, "the position of %v has moved since the preview; look at a new one", step.Title())
				}
				if step.To != nil && step.From != nil && *step.From <= *step.To && *step.To < at.Offset {
					continue
				}
				step.From = &at.Offset
			}
			// Writing the same position again would lose its leader epoch.
			if !found || step.To == nil || *step.To != at.Offset || step.TopicID != at.TopicID {
				if err := a.move(ctx, tx, step, &details); err != nil {
					return err
				}
			}
			if a.ForgetHashes {
				hashes, err := store.DeleteHashes(ctx, tx, store.HashFilter{Bus: a.Bus, Topic: step.Topic, Partition: &step.Partition})
				if forgotten += hashes; err != nil {
					return err
				}
			}
			details.Moves = append(details.Moves, step.Move)
		}
		phrase := describe(details.Moves)
		if a.ForgetHashes {
			phrase = model.Say("%v; hashes forgotten: %v", phrase, forgotten)
		}
		return store.Journal(ctx, tx, model.Event{
			Level: model.LevelInfo, Kind: model.EventReset, Bus: a.Bus, Author: a.Author, Phrase: phrase, Details: details,
		})
	})
}

func (a Applier) move(ctx context.Context, tx pgx.Tx, step Step, details *model.Details) error {
	if filter, rewinds := step.readAgain(a.Bus); rewinds {
		cancelled, err := store.CancelMessages(ctx, tx, filter, model.ReasonRewound)
		if err != nil {
			return err
		}
		for _, touched := range cancelled {
			details.Passages = append(details.Passages, touched.Passage)
		}
	}
	if step.From != nil && (step.To == nil || *step.To < *step.From) {
		if err := store.MarkReplay(ctx, tx, a.Bus, step.TopicPartition, *step.From); err != nil {
			return err
		}
	}
	if step.To == nil {
		return store.ForgetPosition(ctx, tx, a.Bus, step.TopicPartition)
	}
	return store.SetPosition(ctx, tx, a.Bus, step.TopicPartition, model.Position{Offset: *step.To, TopicID: step.TopicID, Epoch: model.NoEpoch})
}

func describe(moves []model.Move) model.Phrase {
	const shown = 3
	offset := func(n *int64) string {
		if n == nil {
			return "-"
		}
		return fmt.Sprint(*n)
	}
	var parts []string
	for _, move := range moves[:min(len(moves), shown)] {
		parts = append(parts, fmt.Sprintf("%s:%d %s → %s", move.Topic, move.Partition, offset(move.From), offset(move.To)))
	}
	switch {
	case len(moves) == 0:
		return model.Say("A reset changed nothing: the bus had already passed the new positions")
	case len(moves) > shown:
		return model.Say("Positions reset: %v, and %v more", strings.Join(parts, ", "), len(moves)-shown)
	}
	return model.Say("Positions reset: %v", strings.Join(parts, ", "))
}

// EditRow sets or, with nil, deletes one row of the register, exactly as the same edit in SQL would.
func (a Applier) EditRow(ctx context.Context, key model.RegisterKey, seen int64, position *int64) error {
	return control.WhileStopped(ctx, a.DB, a.Bus, func(tx pgx.Tx) error {
		found, err := store.EditRegisterRow(ctx, tx, a.Author, key, seen, position)
		if err == nil && !found {
			return model.Refuse(model.Conflict, "this row has changed since the page was opened; open it again")
		}
		return err
	})
}
