package monitor

import (
	"context"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

// Sample records every bus's lag and totals, stopped buses included.
func Sample(ctx context.Context, db *store.DB, clients *kafka.Clients) error {
	directory, err := db.Directory(ctx)
	if err != nil {
		return err
	}
	// Buses wait for Kafka side by side, so that a dead cluster delays only its own.
	var buses errgroup.Group
	for _, bus := range directory.Buses {
		table, err := position.Load(ctx, db, directory, &bus)
		buses.Go(func() error {
			if err != nil {
				return err
			}
			table.Ask(ctx, clients, directory, &bus)
			table.AskAges(ctx, clients, directory, &bus)
			sample := model.Sample{TimeLag: table.TimeLag()}
			sample.Lag, sample.Partial = table.Lag()
			return store.AddSample(ctx, db, bus.ID, sample)
		})
	}
	return buses.Wait()
}
