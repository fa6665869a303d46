package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// Table is one of the application's tables, as the catalog describes it. Names are quoted for SQL.
type Table struct {
	Name    string
	Shape   Shape
	Columns []Column
	// UniqueKeys lists the column names of each index that an upsert can use.
	UniqueKeys [][]string
	// Indexes lists the columns of each B-tree, in order.
	Indexes [][]string
	// Inert is set for a table with no rules and no triggers of the user's. Plain is set if it also has no
	// partitions and no row security, so that COPY does what INSERT does.
	Inert, Plain bool
}

// Column is a column that can be written.
type Column struct {
	Name   string
	Quoted string
	// Type is the declared type, and Base the one under any domains.
	Type string
	Base Type
	// HasDefault is set if leaving the column out can give something other than null.
	HasDefault bool
	// Serial is set if that default comes from a sequence; Fixed if the column can never be updated.
	Serial bool
	Fixed  bool
	// Constrained is set if leaving the column out could break a constraint.
	Constrained bool
}

// Shape tells whether a table's columns have changed since it was described.
type Shape struct {
	table    uint32
	versions string
}

func columnVersions(table string) string {
	return `array(select xmin::text from pg_attribute where attrelid = ` + table + ` and attnum > 0 order by attnum)::text`
}

// QueueUnaltered finds out whether every table still has its shape.
func QueueUnaltered(batch *pgx.Batch, shapes []Shape, unaltered *bool) {
	*unaltered = true
	for _, shape := range shapes {
		batch.Queue(`select `+columnVersions("$1"), shape.table).QueryRow(func(row pgx.Row) error {
			var versions string
			err := row.Scan(&versions)
			*unaltered = *unaltered && versions == shape.versions
			return err
		})
	}
}

// LoadTable describes the table that name means in SQL.
func LoadTable(ctx context.Context, q Querier, name string) (Table, error) {
	var table Table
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
		&table.Shape.table, &table.Shape.versions, &table.Name, &table.UniqueKeys, &table.Indexes, &table.Inert, &table.Plain)
	if errors.Is(err, pgx.ErrNoRows) {
		return table, model.Refuse(model.Invalid, "table %v does not exist; create it, or write its name as in SQL", name)
	} else if err != nil {
		return table, model.Refuse(model.Invalid, "table %v cannot be looked up: %v", name, Describe(err))
	}
	table.Plain = table.Plain && table.Inert
	table.Columns, err = loadColumns(ctx, q, table.Shape.table)
	return table, err
}

// Referrer is a table with a foreign key to another.
type Referrer struct {
	Table string
	Links []model.ParentLink
}

// ReferringTables lists the other tables whose foreign keys refer to a table.
func ReferringTables(ctx context.Context, q Querier, table string) ([]Referrer, error) {
	return list(ctx, q, func(r *Referrer) []any { return []any{&r.Table, &r.Links} }, `
		select conrelid::regclass::text, (
		    select jsonb_agg(jsonb_build_object('column', own.attname, 'parent', parent.attname))
		    from unnest(conkey, confkey) k (own, parent)
		    join pg_attribute own on (own.attrelid, own.attnum) = (conrelid, k.own)
		    join pg_attribute parent on (parent.attrelid, parent.attnum) = (confrelid, k.parent))
		from pg_constraint where contype = 'f' and confrelid = to_regclass($1) and conrelid <> confrelid and conparentid = 0 order by 1`, table)
}

// ListTables lists the application's tables that this user may write.
func ListTables(ctx context.Context, q Querier) ([]string, error) {
	return one[[]string](ctx, q, `
		select array(select format('%I.%I', n.nspname, c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
		             where c.relkind in ('r', 'p') and not c.relispartition and has_table_privilege(c.oid, 'insert')
		               and n.nspname !~ '^(pg_|information_schema$|tidemark$)' order by 1 limit 5000)`)
}
