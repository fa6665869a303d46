package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// TableWrites counts what a connection has written to a table and not yet reported to the server's statistics.
type TableWrites struct {
	Table            string
	Written, Deleted int64
	// Small is set if the whole table can be searched at once.
	Small bool
}

// LoadTableWrites lists the tables that have been written. Compare two calls in one transaction.
func LoadTableWrites(ctx context.Context, tx pgx.Tx) ([]TableWrites, error) {
	return list(ctx, tx, func(w *TableWrites) []any { return []any{&w.Table, &w.Written, &w.Deleted, &w.Small} }, `
		select format('%I.%I', schemaname, relname), n_tup_ins + n_tup_upd, n_tup_del,
		       pg_relation_size(relid) < 200e6 and has_table_privilege(relid, 'select')
		from pg_stat_xact_user_tables where n_tup_ins + n_tup_upd + n_tup_del > 0 order by 1`)
}

// LoadOwnRows fills in the rows of an effect's table that a repeatable-read transaction has written.
func LoadOwnRows(ctx context.Context, tx pgx.Tx, effect *model.Effect) error {
	rows, err := tx.Query(ctx, `select * from `+effect.Table+` where age(xmin) <= 0`+page(0, model.MostShown), pgx.QueryExecModeSimpleProtocol)
	if err != nil {
		return err
	}
	for _, field := range rows.FieldDescriptions() {
		effect.Columns = append(effect.Columns, field.Name)
	}
	effect.Rows, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (values []model.Shown, _ error) {
		for _, value := range row.RawValues() {
			values = append(values, model.Shown{Text: string(value), Null: value == nil})
		}
		return values, nil
	})
	return err
}

// Rehearse runs fn on one view of the database, and rolls back whatever it writes.
func (db *DB) Rehearse(ctx context.Context, fn func(pgx.Tx) error) error {
	tx, err := db.Work.BeginTx(ctx, pgx.TxOptions{BeginQuery: "begin isolation level repeatable read; " + limits})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // A rollback that fails closes the connection, which rolls back too.
	return fn(tx)
}
