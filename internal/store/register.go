package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

const (
	samePartition = `from tidemark.positions o where (o.bus_id, o.topic, o.partition) = (p.bus_id, p.topic, p.partition)`
	isCurrent     = `not exists (select ` + samePartition + ` and o.period > p.period)`
)

// EachRegisterRow visits the register across buses, newest first.
func EachRegisterRow(ctx context.Context, q Querier, f model.RegisterFilter, visit func(model.RegisterRow) error) error {
	var where conditions
	where.addIf(f.Bus != 0, `bus_id = ?`, f.Bus)
	where.addIf(f.Cluster != "", `bus_id in (select b.id from tidemark.buses b join tidemark.clusters c on c.id = b.cluster_id where c.name = ?)`, f.Cluster)
	where.addIf(f.Topic != "", `topic = ?`, f.Topic)
	where.addIf(f.Partition != nil, `partition = ?`, f.Partition)
	where.addIf(!f.From.IsZero(), `period >= ?`, f.From)
	where.addIf(!f.Until.IsZero(), `period <= ?`, f.Until)
	where.addIf(f.OnlyCurrent, isCurrent)
	const order = ` order by period desc, bus_id, topic, partition`
	return each(ctx, q, func(r *model.RegisterRow) []any {
		return []any{&r.Bus, &r.Topic, &r.Partition, &r.Period, &r.Offset, &r.SetAt, &r.Current, &r.Previous}
	}, visit, `
		select bus_id, topic, partition, period, position, set_at, `+isCurrent+`,
		       (select position `+samePartition+` and o.period < p.period order by o.period desc limit 1)
		from (select * from tidemark.positions p`+where.sql()+order+page(f.Offset, f.Limit)+`) p`+order, where.args...)
}

// EditRegisterRow sets one row's position, or with nil deletes the row, as a person would in SQL: the table's
// triggers journal it and make the inbox follow. A topicID that is not zero replaces the row's.
// It reports false if the row no longer holds the position that the person saw.
func EditRegisterRow(ctx context.Context, tx pgx.Tx, author string, key model.RegisterKey, seen int64, position *int64, topicID model.TopicID) (bool, error) {
	if err := exec(ctx, tx, `select set_config('tidemark.author', $1, true)`, author); err != nil {
		return false, err
	}
	var where conditions
	where.addIf(true, `(bus_id, topic, partition, period, position) = (?, ?, ?, ?, ?)`, key.Bus, key.Topic, key.Partition, key.Period, seen)
	statement := `delete from tidemark.positions`
	if position != nil {
		statement = where.bind(`
			update tidemark.positions
			set set_at = now(), position = ?, topic_id = coalesce(nullif(?::uuid, '00000000-0000-0000-0000-000000000000'), topic_id)`,
			position, [16]byte(topicID))
	}
	return changed(ctx, tx, statement+where.sql(), where.args...)
}
