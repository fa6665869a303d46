package directory

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Change is one entry created, changed or deleted.
type Change struct {
	Action  Action
	Subject model.Phrase
	Fields  []model.FieldChange
	// before is nil for an entry that was created, and after for one that was deleted. Both are nil for settings.
	before, after model.Entry
}

// Action is what happened to an entry.
type Action int

// The actions.
const (
	Created Action = iota
	Changed
	Deleted
)

// Phrase words the change without its fields.
func (c Change) Phrase() model.Phrase {
	switch c.Action {
	case Created:
		return model.Say("Created: %v", c.Subject)
	case Deleted:
		return model.Say("Deleted: %v", c.Subject)
	case Changed:
	}
	return model.Say("Changed: %v", c.Subject)
}

// kind is how entries of one type are compared and stored.
type kind[E model.Entry] struct {
	before, after []E
	id            func(E) int64
	fields        func(E) []field
	save, delete  func(context.Context, store.Querier, E) error
}

// entrySaver lets kinds of different entry types share one list.
type entrySaver interface {
	saveChanged(ctx context.Context, tx pgx.Tx) ([]Change, error)
	deleteGone(ctx context.Context, tx pgx.Tx) ([]Change, error)
}

// save writes the difference between two directories.
func save(ctx context.Context, tx pgx.Tx, before, after *model.Directory) ([]Change, error) {
	// An entry refers only to kinds before its own, so kinds are saved in this order and deleted in the reverse one.
	kinds := []entrySaver{
		kind[model.Cluster]{
			before: before.Clusters, after: after.Clusters, fields: clusterFields,
			id:   func(e model.Cluster) int64 { return int64(e.ID) },
			save: store.SaveCluster, delete: store.DeleteCluster,
		},
		kind[model.Bus]{
			before: before.Buses, after: after.Buses, fields: busFields,
			id:   func(e model.Bus) int64 { return int64(e.ID) },
			save: store.SaveBus, delete: store.DeleteBus,
		},
		kind[model.RuleSet]{
			before: before.RuleSets, after: after.RuleSets, fields: ruleSetFields,
			id:   func(e model.RuleSet) int64 { return int64(e.ID) },
			save: store.SaveRuleSet, delete: store.DeleteRuleSet,
		},
		kind[model.Module]{
			before: before.Modules, after: after.Modules, fields: moduleFields,
			id:   func(e model.Module) int64 { return int64(e.ID) },
			save: store.SaveModule, delete: store.DeleteModule,
		},
		kind[model.Dispatcher]{
			before: before.Dispatchers, after: after.Dispatchers, fields: dispatcherFields,
			id:   func(e model.Dispatcher) int64 { return int64(e.ID) },
			save: store.SaveDispatcher, delete: store.DeleteDispatcher,
		},
		kind[model.Consumer]{
			before: before.Consumers, after: after.Consumers, fields: consumerFields,
			id:   func(e model.Consumer) int64 { return int64(e.ID) },
			save: store.SaveConsumer, delete: store.DeleteConsumer,
		},
		kind[model.Producer]{
			before: before.Producers, after: after.Producers, fields: producerFields,
			id: func(e model.Producer) int64 { return int64(e.ID) },
			save: func(ctx context.Context, _ store.Querier, e model.Producer) error {
				return model.Within(e.Title(), saveProducer(ctx, tx, before.ProducerByID(e.ID), e))
			},
			delete: store.DeleteProducer,
		},
	}
	var changes []Change
	for _, k := range kinds {
		saved, err := k.saveChanged(ctx, tx)
		if err != nil {
			return nil, err
		}
		changes = append(changes, saved...)
	}
	for _, k := range slices.Backward(kinds) {
		deleted, err := k.deleteGone(ctx, tx)
		if err != nil {
			return nil, err
		}
		changes = append(changes, deleted...)
	}
	return changes, nil
}

func (k kind[E]) indexOf(entries []E, entry E) int {
	return slices.IndexFunc(entries, func(other E) bool { return k.id(other) == k.id(entry) })
}

func (k kind[E]) saveChanged(ctx context.Context, tx pgx.Tx) ([]Change, error) {
	var changes []Change
	for _, entry := range k.after {
		change := Change{Action: Created, Subject: entry.Title(), after: entry}
		var old []field
		if i := k.indexOf(k.before, entry); i >= 0 {
			change.Action = Changed
			change.before = k.before[i]
			old = k.fields(k.before[i])
		}
		change.Fields = compare(old, k.fields(entry))
		if len(change.Fields) == 0 {
			continue
		}
		if err := k.save(ctx, tx, entry); err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

func (k kind[E]) deleteGone(ctx context.Context, tx pgx.Tx) ([]Change, error) {
	var changes []Change
	for _, entry := range k.before {
		if k.indexOf(k.after, entry) >= 0 {
			continue
		}
		if err := k.delete(ctx, tx, entry); err != nil {
			return nil, err
		}
		changes = append(changes, Change{Action: Deleted, Subject: entry.Title(), Fields: compare(k.fields(entry), nil), before: entry})
	}
	return changes, nil
}
