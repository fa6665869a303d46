package directory

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Delete removes an entry that nothing depends on.
func (e Editor) Delete(ctx context.Context, entry model.Entry) error {
	_, err := e.edit(ctx, func(tx pgx.Tx, d *model.Directory) error {
		if user := userOf(d, entry); user != nil {
			return model.Refuse(model.Conflict, "%v depends on it; change or delete that first", user.Title())
		}
		switch entry := entry.(type) {
		case model.Cluster:
			remove(&d.Clusters, entry)
		case model.Dispatcher:
			remove(&d.Dispatchers, entry)
		case model.Consumer:
			remove(&d.Consumers, entry)
		case model.RuleSet:
			remove(&d.RuleSets, entry)
		case model.Module:
			remove(&d.Modules, entry)
		case model.Bus:
			if inUse, err := store.BusInUse(ctx, tx, entry.ID); err != nil {
				return err
			} else if inUse {
				return model.Refuse(model.Conflict, "the bus is started or has positions; stop it, and delete its rows in the register first")
			}
			remove(&d.Buses, entry)
		}
		return nil
	})
	return err
}

// userOf returns an entry that refers to this one, or nil.
func userOf(d *model.Directory, entry model.Entry) model.Entry {
	for _, consumer := range d.Consumers {
		if consumer.Uses(entry) {
			return consumer
		}
	}
	for _, bus := range d.Buses {
		if cluster, ok := entry.(model.Cluster); ok && bus.Cluster == cluster.Name {
			return bus
		}
	}
	return nil
}
