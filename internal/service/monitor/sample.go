package monitor

import (
	"context"
	"sync"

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
	readings, err := store.Readings(ctx, db, directory.Buses...)
	if err != nil {
		return err
	}
	tables, byClient := make([]*position.Table, len(readings)), map[*kafka.Client][]*position.Table{}
	for i, bus := range directory.Buses {
		tables[i] = position.NewTable(directory, &bus, readings[i])
		if client, err := clients.ForBus(directory, &bus); err == nil {
			byClient[client] = append(byClient[client], tables[i])
		}
	}
	// Clusters are asked side by side, so that a dead one costs only one time-out.
	var asking sync.WaitGroup
	for client, together := range byClient {
		asking.Go(func() { position.AskTogether(ctx, client, together...) })
	}
	asking.Wait()
	for i, bus := range directory.Buses {
		asking.Go(func() { tables[i].AskAges(ctx, clients, directory, &bus) })
	}
	asking.Wait()
	samples := map[model.BusID]model.Sample{}
	for i, bus := range directory.Buses {
		lag, partial := tables[i].Lag()
		samples[bus.ID] = model.Sample{Lag: lag, Partial: partial, TimeLag: tables[i].TimeLag()}
	}
	return store.AddSamples(ctx, db, samples)
}
