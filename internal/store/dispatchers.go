package store

import (
	"context"

	"tidemark/internal/model"
)

func listDispatchers(ctx context.Context, q Querier) ([]model.Dispatcher, error) {
	return list(ctx, q, func(d *model.Dispatcher) []any {
		return []any{&d.ID, &d.Name, &d.TransportThreads, &d.ProcessingThreads}
	}, `select id, name, transport_threads, processing_threads from tidemark.dispatchers order by name`)
}

// SaveDispatcher inserts or updates a dispatcher.
func SaveDispatcher(ctx context.Context, q Querier, d model.Dispatcher) error {
	if d.ID == 0 {
		return exec(ctx, q, `insert into tidemark.dispatchers (name, transport_threads, processing_threads) values ($1, $2, $3)`,
			d.Name, d.TransportThreads, d.ProcessingThreads)
	}
	return exec(ctx, q, `update tidemark.dispatchers set name = $2, transport_threads = $3, processing_threads = $4 where id = $1`,
		d.ID, d.Name, d.TransportThreads, d.ProcessingThreads)
}

// DeleteDispatcher removes a dispatcher that has no consumers.
func DeleteDispatcher(ctx context.Context, q Querier, d model.Dispatcher) error {
	return exec(ctx, q, `delete from tidemark.dispatchers where id = $1`, d.ID)
}
