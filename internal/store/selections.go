package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// SelectionID names the messages that a filter chose at one moment. Zero is none.
type SelectionID [16]byte

// SaveSelection records which messages the filter chooses, and counts them. It also deletes selections that are
// older than lifetime.
func SaveSelection(ctx context.Context, q Querier, f InboxFilter, lifetime time.Duration) (id SelectionID, messages int64, err error) {
	if err := exec(ctx, q, `delete from tidemark.selections where made_at < now() - $1::interval`, lifetime); err != nil {
		return id, 0, err
	}
	var where conditions
	sql := `
		with selection as (insert into tidemark.selections default values returning id),
		chosen as materialized (
		    select b.partition_id, b.number, range_agg(int4range(m.n::int - 1, m.n::int)) as indexes, count(*) as messages` + f.entries(&where, "") + `
		    group by 1, 2),
		saved as (insert into tidemark.selected select id, partition_id, number, indexes from selection, chosen)
		select id, (select coalesce(sum(messages), 0)::bigint from chosen) from selection`
	err = q.QueryRow(ctx, sql, where.args...).Scan((*[16]byte)(&id), &messages)
	return id, messages, err
}

// LockSelection reports whether a selection exists, and keeps others from using it until the transaction ends.
func LockSelection(ctx context.Context, tx pgx.Tx, id SelectionID) (bool, error) {
	return changed(ctx, tx, `select from tidemark.selections where id = $1 for update`, [16]byte(id))
}

// EmptySelection makes a selection choose nothing.
func EmptySelection(ctx context.Context, tx pgx.Tx, id SelectionID) error {
	return exec(ctx, tx, `delete from tidemark.selected where selection_id = $1`, [16]byte(id))
}
