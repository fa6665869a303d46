package position

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Begin stores where a bus starts on a topic that it has never read. It reports false, and stores nothing,
// if the start is not known for every partition: the rest would later be read from their earliest offset.
func Begin(ctx context.Context, db *store.DB, client *kafka.Client, offsets kafka.TopicOffsets, bus model.BusID, topic string, start model.Start) (bool, error) {
	starts := client.Starts(ctx, offsets, topic, start)
	if start != model.StartEarliest && len(starts) < len(offsets[topic].Partitions) {
		return false, nil
	}
	return true, db.Tx(ctx, func(tx pgx.Tx) error {
		if first, err := store.MarkTopicBegun(ctx, tx, bus, topic); !first {
			return err
		}
		for partition, offset := range starts {
			tp := model.TopicPartition{Topic: topic, Partition: partition}
			_, preset, err := store.CurrentPosition(ctx, tx, bus, tp)
			if err == nil && !preset {
				err = store.SetPosition(ctx, tx, bus, tp, offsets.Partition(tp).At(offset))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
