package directory

import (
	"context"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/capture"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// SaveProducer creates or replaces a producer, and installs its triggers. Its block stays as it is.
// Only an administrator may call it.
func (s *Service) SaveProducer(ctx context.Context, actor model.Actor, producer model.Producer, options SaveOptions) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	return s.saveEntry(ctx, actor, options, func(_ pgx.Tx, d *model.Directory) error {
		old, err := put(&d.Producers, d.ProducerByID(producer.ID), producer.ID == 0, producer, options.Seen)
		if err == nil {
			d.Producers[0].Blocked = old.Blocked // That is where put places it.
		}
		return err
	})
}

// SetSendingBlocked blocks or unblocks the producer with that name. An operator may call it.
func (s *Service) SetSendingBlocked(ctx context.Context, actor model.Actor, name string, blocked bool) ([]Change, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return nil, err
	}
	return s.edit(ctx, actor, false, func(_ pgx.Tx, d *model.Directory) error {
		producer, err := d.RequireProducer(name)
		if err == nil {
			producer.Blocked = blocked
		}
		return err
	})
}

// checkProducers checks what the edit changes in each producer, and refuses one that would strand messages.
func (s *Service) checkProducers(ctx context.Context, tx pgx.Tx, before, after *model.Directory) error {
	for _, producer := range after.Producers {
		if err := s.checkProducer(ctx, tx, before, after, producer); err != nil {
			return model.Within(producer.Title(), err)
		}
	}
	for _, old := range before.Producers {
		if after.ProducerByID(old.ID) == nil {
			if err := retireProducer(ctx, tx, old); err != nil {
				return model.Within(old.Title(), err)
			}
		}
	}
	return refuseLoops(ctx, tx, before, after)
}

func (s *Service) checkProducer(ctx context.Context, tx pgx.Tx, before, after *model.Directory, producer model.Producer) error {
	cluster := after.Cluster(producer.Cluster)
	old := before.ProducerByID(producer.ID)
	parameters := cluster.Parameters.With(producer.Parameters)
	if _, err := kafka.ParseProducing(nil, producer.Parameters); err != nil {
		return err
	}
	if old == nil || !reflect.DeepEqual(parameters, before.Cluster(old.Cluster).Parameters.With(old.Parameters)) {
		settings, err := kafka.Unseal(s.keyring, cluster.Nodes, parameters)
		if err == nil {
			err = settings.Check()
		}
		if err != nil {
			return model.InField("parameters", err)
		}
	}
	for i, own := range producer.Topics {
		if own.Table != "" && (old == nil || !slices.ContainsFunc(old.Topics, own.Equal)) {
			if _, err := capture.Describe(ctx, tx, own); err != nil {
				return producer.InTopic(i, err)
			}
		}
	}
	if old == nil {
		return nil
	}
	if before.Cluster(old.Cluster).ID != cluster.ID {
		return model.InField("cluster", model.Refuse(model.Conflict, "its markers are on cluster %v, and mean nothing elsewhere; create another producer", old.Cluster))
	}
	if old.Delivery != producer.Delivery || old.StateTopic != producer.StateTopic {
		if err := moveMarkers(ctx, tx, old.ID); err != nil {
			return err
		}
	}
	return retireTables(ctx, tx, *old, producer)
}

// moveMarkers lets a producer begin anew in Kafka. That is safe only while no batch depends on the old marker.
func moveMarkers(ctx context.Context, tx pgx.Tx, bus model.BusID) error {
	if err := store.LockProducer(ctx, tx, bus); err != nil {
		return err
	}
	state, err := store.LoadSendingState(ctx, tx, bus)
	if err != nil {
		return err
	}
	if len(state.Pending) > 0 {
		return model.Refuse(model.Conflict, "a batch is on its way to Kafka; let it arrive and stop the producer, before you change delivery or state_topic")
	}
	return store.Believe(ctx, tx, bus)
}

// retireTables removes the triggers of the publications that change or go. That waits for the tables' writers, so the
// queue then has all that they will ever add.
func retireTables(ctx context.Context, tx pgx.Tx, old, now model.Producer) error {
	for _, own := range old.Tables() {
		if slices.ContainsFunc(now.Topics, own.Equal) {
			continue
		}
		if err := capture.Remove(ctx, tx, old.ID, own); err != nil {
			return err
		}
		next := now.Publication(own.Topic)
		if next != nil && next.Table == own.Table {
			continue
		}
		if err := store.DeleteBackfill(ctx, tx, old.ID, own.Topic); err != nil {
			return err
		}
		// A table that cannot be found has probably been renamed, and its new name is what its messages need.
		if _, err := capture.Describe(ctx, tx, model.Publication{Table: own.Table}); err != nil && next != nil && next.Table != "" {
			continue
		}
		waits, err := store.HasUnsentRows(ctx, tx, old.ID, own.Topic)
		if waits {
			return model.Refuse(model.Conflict, "changes of table %v are still unsent; let them go first, or skip them in the outbox", own.Table)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func retireProducer(ctx context.Context, tx pgx.Tx, producer model.Producer) error {
	isRunning, err := store.BusInUse(ctx, tx, producer.ID)
	if err != nil {
		return err
	}
	if isRunning {
		return model.Refuse(model.Conflict, "it is started or still finishing; stop it first")
	}
	err = retireTables(ctx, tx, producer, model.Producer{})
	if err == nil {
		err = store.LockQueue(ctx, tx)
	}
	if store.IsLockTimeout(err) {
		return model.Refuse(model.Unavailable, "a transaction that has queued a message is still open; try again when it has ended")
	}
	if err != nil {
		return err
	}
	queue, err := store.LoadQueue(ctx, tx, producer.ID)
	if unsent := queue.Totals().Backlog(); unsent > 0 {
		return model.Refuse(model.Conflict, "it has unsent messages (%v); let them go first, or skip them in the outbox", unsent)
	}
	return err
}

// saveProducer also installs the triggers of each publication that is new or has changed.
func saveProducer(ctx context.Context, tx pgx.Tx, old *model.Producer, producer model.Producer) error {
	id, err := store.SaveProducer(ctx, tx, producer)
	if err != nil {
		return err
	}
	for _, own := range producer.Tables() {
		if old != nil && slices.ContainsFunc(old.Topics, own.Equal) {
			continue
		}
		source, err := capture.Describe(ctx, tx, own)
		if err != nil {
			return err
		}
		if err := source.Install(ctx, tx, id); err != nil {
			return err
		}
	}
	return nil
}
