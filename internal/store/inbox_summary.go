package store

import (
	"context"

	"tidemark/internal/model"
)

// CountByStatus counts the messages of the filter's bus and topic, without unpacking any.
func CountByStatus(ctx context.Context, q Querier, f InboxFilter) (map[model.Status]int64, error) {
	type count struct {
		status   model.Status
		messages int64
	}
	var where conditions
	InboxFilter{Bus: f.Bus, Topic: f.Topic}.partitions(&where)
	counts := map[model.Status]int64{}
	// The first two rows count everything and everything unfinished, from which the exceptions are then taken.
	err := each(ctx, q, func(c *count) []any { return []any{&c.status, &c.messages} }, func(c count) error { counts[c.status] = c.messages; return nil }, `
		with chosen as (select p.id, p.stored from tidemark.partitions p`+where.sql()+`)
		select 'processed', coalesce(sum(stored - coalesce(oldest.preceding, stored) + coalesce(kept.messages, 0)), 0)::bigint
		from chosen
		left join lateral (select preceding from tidemark.batches where partition_id = id and segment <> 0 order by number limit 1) oldest on true,
		lateral (select sum(messages) as messages from tidemark.batches_kept
		         where partition_id = id and preceding < coalesce(oldest.preceding, stored)) kept
		union all
		select 'new', coalesce(sum(backlog), 0)::bigint from tidemark.partition_totals where id in (select id from chosen)
		union all
		select status, count(*) from tidemark.exceptions where partition_id in (select id from chosen) and status <> 'new' group by status`, where.args...)
	counts[model.StatusProcessed] -= counts[model.StatusNew] + counts[model.StatusCancelled]
	counts[model.StatusNew] -= counts[model.StatusFailed] + counts[model.StatusRetrying] + counts[model.StatusHeld]
	return counts, err
}

// FailuresByCause groups the failures of the filter's bus and topic, the commonest first.
func FailuresByCause(ctx context.Context, q Querier, f InboxFilter, limit int) ([]model.FailureGroup, error) {
	var where conditions
	InboxFilter{Bus: f.Bus, Topic: f.Topic}.partitions(&where)
	fields := func(g *model.FailureGroup) []any {
		return append([]any{&g.Bus, &g.Topic, &g.Cause, &g.Messages, &g.LastAt}, reasonFields(&g.Example)...)
	}
	return list(ctx, q, fields, `
		select g.bus_id, g.topic, g.cause, g.messages, g.last_at, `+reasonColumns+`
		from (select p.bus_id, p.topic, coalesce(e.cause, '') as cause, count(*) as messages, max(e.changed_at) as last_at,
		             max(array[e.partition_id, e.batch, e.index]) as example
		      from tidemark.partitions p join tidemark.exceptions e on e.partition_id = p.id and e.status = 'failed'`+where.sql()+`
		      group by 1, 2, 3 order by 4 desc, 1, 2, 3`+page(0, limit)+`) g
		join tidemark.exceptions e on (e.partition_id, e.batch, e.index) = (g.example[1], g.example[2], g.example[3])
		order by 4 desc, 1, 2, 3`, where.args...)
}
