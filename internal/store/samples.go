package store

import (
	"context"
	"time"

	"tidemark/internal/model"
)

// SampleInterval is the width of the slot that a sample fills; processes that share a database share the slots.
const SampleInterval = 5 * time.Second

// AddSample records a bus's lag with its totals, unless the current slot is filled.
func AddSample(ctx context.Context, q Querier, bus model.BusID, lag *int64, partial bool) error {
	return exec(ctx, q, `
		insert into tidemark.samples (bus_id, at, lag, partial, read, finished)
		select $1::bigint, date_bin($2, now(), 'epoch'), $3, $4, totals.* from (`+busTotals("$1")+`) totals
		on conflict do nothing`, bus, SampleInterval, lag, partial)
}

// RecentSamples lists a bus's samples, oldest first.
func RecentSamples(ctx context.Context, q Querier, bus model.BusID, span time.Duration) ([]model.Sample, error) {
	return list(ctx, q, func(s *model.Sample) []any { return []any{&s.At, &s.Lag, &s.Partial, &s.Read, &s.Finished} }, `
		select at, lag, partial, read, finished from tidemark.samples
		where bus_id = $1 and at > now() - $2::interval order by at`, bus, span)
}

// PruneSamples keeps a day of samples.
func PruneSamples(ctx context.Context, q Querier) error {
	return exec(ctx, q, `
		delete from tidemark.samples s using tidemark.buses b
		where s.bus_id = b.id and s.at < now() - interval '1 day'`)
}
