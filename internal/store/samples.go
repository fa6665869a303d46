package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// SampleInterval is the width of the slot that a sample fills; processes that share a database share the slots.
const SampleInterval = 5 * time.Second

// AddSamples records each sample's lags with its bus's totals, unless the current slot is filled.
func AddSamples(ctx context.Context, q Querier, samples map[model.BusID]model.Sample) error {
	batch := &pgx.Batch{}
	for _, bus := range slices.Sorted(maps.Keys(samples)) {
		batch.Queue(`
			insert into tidemark.samples (bus_id, at, lag, partial, time_lag, read, finished)
			select id, date_bin($2, now(), 'epoch'), $3, $4, $5, totals.* from tidemark.buses, (`+busTotals("$1")+`) totals where id = $1
			on conflict do nothing`, bus, SampleInterval, samples[bus].Lag, samples[bus].Partial, samples[bus].TimeLag)
	}
	return q.SendBatch(ctx, batch).Close()
}

// SamplesInSpan is the most samples that RecentSamples returns.
const SamplesInSpan = 120

// RecentSamples lists a bus's samples, oldest first. Over a long span it keeps the highest lag of each stretch.
func RecentSamples(ctx context.Context, q Querier, bus model.BusID, span time.Duration) ([]model.Sample, error) {
	return list(ctx, q, func(s *model.Sample) []any { return []any{&s.At, &s.Lag, &s.Partial, &s.TimeLag, &s.Read, &s.Finished} }, `
		select max(at), max(lag), bool_or(partial), max(time_lag), max(read), max(finished) from tidemark.samples
		where bus_id = $1 and at > now() - $2::interval group by date_bin($3, at, 'epoch') order by 1`, bus, span, span/SamplesInSpan)
}

// PruneSamples keeps a day of samples.
func PruneSamples(ctx context.Context, q Querier) error {
	return exec(ctx, q, `
		delete from tidemark.samples s using tidemark.buses b
		where s.bus_id = b.id and s.at < now() - interval '1 day'`)
}
