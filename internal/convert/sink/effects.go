package sink

import (
	"context"
	"strconv"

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
	return collect(ctx, tx, pgx.RowToStructByPos[TableWrites], `
		select format('%I.%I', schemaname, relname), n_tup_ins + n_tup_upd, n_tup_del,
		       pg_relation_size(relid) < 200e6 and has_table_privilege(relid, 'select')
		from pg_stat_xact_user_tables where n_tup_ins + n_tup_upd + n_tup_del > 0 order by 1`)
}

// LoadOwnRows fills in the rows of an effect's table that a repeatable-read transaction has written.
func LoadOwnRows(ctx context.Context, tx pgx.Tx, effect *model.Effect) error {
	rows, err := tx.Query(ctx, `select * from `+effect.Table+` where age(xmin) <= 0 limit `+strconv.Itoa(model.MostShown), pgx.QueryExecModeSimpleProtocol)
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
