package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// one returns the single value that a query selects.
func one[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	var value T
	err := q.QueryRow(ctx, sql, args...).Scan(&value)
	return value, err
}

// list scans each row into a T through the pointers that fields returns.
func list[T any](ctx context.Context, q Querier, fields func(*T) []any, sql string, args ...any) ([]T, error) {
	var items []T
	err := each(ctx, q, fields, func(item T) error {
		items = append(items, item)
		return nil
	}, sql, args...)
	return items, err
}

// queueList is list for a statement of a batch.
func queueList[T any](batch *pgx.Batch, items *[]T, fields func(*T) []any, sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*items, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (item T, _ error) {
			err := row.Scan(fields(&item)...)
			return item, err
		})
		return err
	})
}

// first returns a list's first item, and reports whether it has one.
func first[T any](items []T, err error) (item T, found bool, _ error) {
	if len(items) == 0 {
		return item, false, err
	}
	return items[0], true, err
}

// each is list for results too long to hold.
func each[T any](ctx context.Context, q Querier, fields func(*T) []any, visit func(T) error, sql string, args ...any) error {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return rows.Err()
}

func exec(ctx context.Context, q Querier, sql string, args ...any) error {
	_, err := q.Exec(ctx, sql, args...)
	return err
}

// changed runs a statement and reports whether it touched a row.
func changed(ctx context.Context, q Querier, sql string, args ...any) (bool, error) {
	tag, err := q.Exec(ctx, sql, args...)
	return tag.RowsAffected() > 0, err
}

// column picks one field of each item, for unnest.
func column[T, F any](items []T, field func(*T) F) []F {
	values := make([]F, len(items))
	for i := range items {
		values[i] = field(&items[i])
	}
	return values
}
