package directory

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Applied is the result of Apply.
type Applied struct {
	Changes []Change
	// Spared lists what pruning left in place, and why.
	Spared []model.Phrase
}

// Apply makes each entry of the file exist as written. With prune it also deletes what the file does not have.
func (e Editor) Apply(ctx context.Context, file *File, prune bool) (applied Applied, err error) {
	applied.Changes, err = e.edit(ctx, func(tx pgx.Tx, d *model.Directory) error {
		wanted, err := e.resolve(file, d)
		if err != nil {
			return err
		}
		if prune {
			if applied.Spared, err = spare(ctx, tx, d, wanted); err != nil {
				return err
			}
			*d = *wanted
			return nil
		}
		d.Clusters, d.Dispatchers = merge(d.Clusters, wanted.Clusters), merge(d.Dispatchers, wanted.Dispatchers)
		d.Consumers, d.RuleSets = merge(d.Consumers, wanted.Consumers), merge(d.RuleSets, wanted.RuleSets)
		d.Modules = merge(d.Modules, wanted.Modules)
		d.Buses = append(slices.DeleteFunc(d.Buses, func(b model.Bus) bool { return wanted.BusByID(b.ID) != nil }), wanted.Buses...)
		return nil
	})
	return applied, err
}

// merge puts the wanted entries in place of those with their names.
func merge[E model.Entry](present, wanted []E) []E {
	return append(slices.DeleteFunc(present, func(entry E) bool {
		return slices.ContainsFunc(wanted, func(other E) bool { return other.Title().String() == entry.Title().String() })
	}), wanted...)
}

// spare adds to wanted the buses that pruning must not delete, with their clusters.
func spare(ctx context.Context, tx pgx.Tx, present, wanted *model.Directory) (spared []model.Phrase, err error) {
	for _, bus := range present.Buses {
		if wanted.BusByID(bus.ID) != nil {
			continue
		}
		if len(wanted.ConsumersOf(bus.Group)) == 0 {
			inUse, err := store.BusInUse(ctx, tx, bus.ID)
			if err != nil {
				return nil, err
			} else if !inUse {
				continue
			}
			spared = append(spared, model.Say("Kept: %v, which has positions or is started", bus.Title()))
			if wanted.Cluster(bus.Cluster) == nil {
				wanted.Clusters = append(wanted.Clusters, *present.Cluster(bus.Cluster))
			}
		}
		wanted.Buses = append(wanted.Buses, bus)
	}
	return spared, nil
}
