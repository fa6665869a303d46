package sink

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// A trial shows what it has written before it rolls that back. The tables are found by PostgreSQL's own counters of
// rows, and the rows by their transaction's id.

// TableWrites counts what a connection has written to a table and not yet reported to the server's statistics.
type TableWrites struct {
	Table            string
	Written, Deleted int64
	// Small is set if the whole table can be searched at once.
	Small bool
}

// LoadTableWrites lists the tables that have been written. Call it in a transaction before the work, and give its
// result to EffectsSince or OwnRows.
func LoadTableWrites(ctx context.Context, tx pgx.Tx) ([]TableWrites, error) {
	return collect(ctx, tx, pgx.RowToStructByPos[TableWrites], `
		select format('%I.%I', schemaname, relname), n_tup_ins + n_tup_upd, n_tup_del,
		       pg_relation_size(relid) < 200e6 and has_table_privilege(relid, 'select')
		from pg_stat_xact_user_tables where n_tup_ins + n_tup_upd + n_tup_del > 0 order by 1`)
}

// writesSince is LoadTableWrites without what an earlier call had counted.
func writesSince(ctx context.Context, tx pgx.Tx, before []TableWrites) ([]TableWrites, error) {
	writes, err := LoadTableWrites(ctx, tx)
	for _, earlier := range before {
		if i := slices.IndexFunc(writes, func(w TableWrites) bool { return w.Table == earlier.Table }); i >= 0 {
			writes[i].Written -= earlier.Written
			writes[i].Deleted -= earlier.Deleted
		}
	}
	return writes, err
}

// EffectsSince shows what a handler has done to any table. Finding the rows scans a table, so a large one gets only
// the count.
func EffectsSince(ctx context.Context, tx pgx.Tx, before []TableWrites) ([]model.Effect, error) {
	all, err := writesSince(ctx, tx, before)
	if err != nil {
		return nil, err
	}
	var effects []model.Effect
	for _, writes := range all {
		if writes.Deleted > 0 {
			effects = append(effects, model.Effect{Table: writes.Table, Action: model.Say("rows are deleted"), Count: writes.Deleted})
		}
		if writes.Written <= 0 {
			continue
		}
		effect := model.Effect{Table: writes.Table, Action: model.Say("rows are added or updated"), Count: writes.Written}
		if writes.Small {
			if err := loadOwnRows(ctx, tx, &effect); err != nil {
				return nil, err
			}
		}
		effects = append(effects, effect)
	}
	return effects, nil
}

// OwnRows shows what a repeatable-read transaction has left in each table of the rules. As in EffectsSince, a large
// table gets only the count of its writes.
func (s *Sink) OwnRows(ctx context.Context, tx pgx.Tx, before []TableWrites) ([]model.Effect, error) {
	all, err := writesSince(ctx, tx, before)
	if err != nil {
		return nil, err
	}
	writes := map[string]TableWrites{}
	for _, w := range all {
		writes[w.Table] = w
	}
	var effects []model.Effect
	shown := map[string]bool{}
	for _, t := range s.targets {
		if shown[t.Table.Name] || t.IsVirtual() {
			continue
		}
		shown[t.Table.Name] = true
		w := writes[t.Table.Name]
		effect := model.Effect{Table: t.Table.Name, Action: model.Say("rows are added or updated"), Count: w.Written}
		if w.Small {
			if err := tx.QueryRow(ctx, `select count(*) from `+effect.Table+` where age(xmin) <= 0`).Scan(&effect.Count); err != nil {
				return nil, err
			}
			if err := loadOwnRows(ctx, tx, &effect); err != nil {
				return nil, err
			}
		}
		effects = append(effects, effect)
	}
	return effects, nil
}

// loadOwnRows fills in the rows of an effect's table that a repeatable-read transaction has written.
func loadOwnRows(ctx context.Context, tx pgx.Tx, effect *model.Effect) error {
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
