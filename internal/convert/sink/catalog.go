package sink

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// table is one of the user's tables, with what only writing needs to know of it.
type table struct {
	convert.Table
	oid uint32
	// columnVersions changes whenever a column is added, dropped or altered.
	columnVersions string
	// indexes lists the columns of each B-tree, in order.
	indexes [][]string
	// inert is set for a table with no rules and no triggers of the user's.
	inert bool
	// plain is set if it also has no partitions and no row security, so that COPY does what INSERT does.
	plain bool
}

func columnVersions(table string) string {
	return `array(select xmin::text from pg_attribute where attrelid = ` + table + ` and attnum > 0 order by attnum)::text`
}

// QueueUnaltered adds to a batch the statements that tell whether every table still has the columns that the sink was compiled for.
func (s *Sink) QueueUnaltered(batch *pgx.Batch, unaltered *bool) {
	*unaltered = true
	s.settings.queueUnaltered(batch, unaltered)
	for _, t := range s.targets {
		batch.Queue(`select `+columnVersions("$1"), t.table.oid).QueryRow(func(row pgx.Row) error {
			var versions string
			err := row.Scan(&versions)
			*unaltered = *unaltered && versions == t.table.columnVersions
			return err
		})
	}
}

// loadTable describes the table that name means in SQL.
func loadTable(ctx context.Context, q store.Querier, name string) (table, error) {
	var table table
	err := q.QueryRow(ctx, `
		select c.oid, `+columnVersions("c.oid")+`, format('%I.%I', n.nspname, c.relname), (
		    select coalesce(jsonb_agg((
		        select jsonb_agg(a.attname) from pg_attribute a
		        where a.attrelid = c.oid and a.attnum = any ((i.indkey::int2[])[0:i.indnkeyatts - 1])) order by not i.indisprimary), '[]')
		    from pg_index i
		    where i.indrelid = c.oid and i.indisunique and i.indimmediate and i.indisvalid and i.indpred is null and i.indexprs is null), (
		    select coalesce(jsonb_agg((
		        select jsonb_agg(coalesce(a.attname, '') order by k.n) from unnest((i.indkey::int2[])[0:i.indnkeyatts - 1]) with ordinality k (attnum, n)
		        left join pg_attribute a on (a.attrelid, a.attnum) = (c.oid, k.attnum) and a.attcollation = i.indcollation[k.n - 1])), '[]')
		    from pg_index i join pg_class x on x.oid = i.indexrelid join pg_am on pg_am.oid = x.relam
		    where i.indrelid = c.oid and amname = 'btree' and i.indisvalid and i.indpred is null and i.indexprs is null),
		    c.relkind in ('r', 'p') and not c.relhasrules and not exists (
		        select from pg_trigger where not tgisinternal and (tgrelid = c.oid or tgrelid in (select relid from pg_partition_tree(c.oid)))),
		    c.relkind = 'r' and not c.relrowsecurity
		from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = to_regclass($1) and c.relkind in ('r', 'p', 'v', 'f')`, name).Scan(
		&table.oid, &table.columnVersions, &table.Name, &table.UniqueKeys, &table.indexes, &table.inert, &table.plain)
	if errors.Is(err, pgx.ErrNoRows) {
		return table, model.Refuse(model.Invalid, "table %v does not exist; create it, or write its name as in SQL", name)
	} else if err != nil {
		return table, model.Refuse(model.Invalid, "table %v cannot be looked up: %v", name, store.Describe(err))
	}
	table.plain = table.plain && table.inert
	table.Columns, err = loadColumns(ctx, q, table.oid)
	return table, err
}

// loadReferrers lists the other tables whose foreign keys refer to a table.
func loadReferrers(ctx context.Context, q store.Querier, table string) ([]convert.Referrer, error) {
	return collect(ctx, q, pgx.RowToStructByPos[convert.Referrer], `
		select conrelid::regclass::text, (
		    select jsonb_agg(jsonb_build_object('column', own.attname, 'parent', parent.attname))
		    from unnest(conkey, confkey) k (own, parent)
		    join pg_attribute own on (own.attrelid, own.attnum) = (conrelid, k.own)
		    join pg_attribute parent on (parent.attrelid, parent.attnum) = (confrelid, k.parent))
		from pg_constraint where contype = 'f' and confrelid = to_regclass($1) and conrelid <> confrelid and conparentid = 0 order by 1`, table)
}

// ListTables lists the application's tables that this user may write.
func ListTables(ctx context.Context, q store.Querier) ([]string, error) {
	var names []string
	err := q.QueryRow(ctx, `
		select array(select format('%I.%I', n.nspname, c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
		             where c.relkind in ('r', 'p') and not c.relispartition and has_table_privilege(c.oid, 'insert')
		               and n.nspname !~ '^(pg_|information_schema$|tidemark$)' order by 1 limit 5000)`).Scan(&names)
	return names, err
}

// collect returns a query's rows, each read by scan.
func collect[T any](ctx context.Context, q store.Querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.AppendRows([]T(nil), rows, scan)
}
