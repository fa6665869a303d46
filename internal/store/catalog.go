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
	Columns []Column
	// UniqueKeys lists the column names of each index that an upsert can use.
	UniqueKeys [][]string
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
}

// LoadTable describes the table that name means in SQL.
func LoadTable(ctx context.Context, q Querier, name string) (Table, error) {
	var (
		table Table
		oid   uint32
	)
	err := q.QueryRow(ctx, `
		select c.oid, format('%I.%I', n.nspname, c.relname), (
		    select coalesce(jsonb_agg((
		        select jsonb_agg(a.attname) from pg_attribute a
		        where a.attrelid = c.oid and a.attnum = any ((i.indkey::int2[])[0:i.indnkeyatts - 1])) order by not i.indisprimary), '[]')
		    from pg_index i
		    where i.indrelid = c.oid and i.indisunique and i.indimmediate and i.indisvalid and i.indpred is null and i.indexprs is null),
		    c.relkind in ('r', 'p') and not c.relhasrules and not exists (
		        select from pg_trigger where not tgisinternal and (tgrelid = c.oid or tgrelid in (select relid from pg_partition_tree(c.oid)))),
		    c.relkind = 'r' and not c.relrowsecurity
		from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = to_regclass($1) and c.relkind in ('r', 'p', 'v', 'f')`, name).Scan(&oid, &table.Name, &table.UniqueKeys, &table.Inert, &table.Plain)
	if errors.Is(err, pgx.ErrNoRows) {
		return table, model.Refuse(model.Invalid, "table %v does not exist; create it, or write its name as in SQL", name)
	} else if err != nil {
		return table, model.Refuse(model.Invalid, "table %v cannot be looked up: %v", name, Describe(err))
	}
	table.Plain = table.Plain && table.Inert
	table.Columns, err = loadColumns(ctx, q, oid)
	return table, err
}

// Type is a type that is not a domain.
type Type struct {
	// Name is the catalog's. SQL has no length or precision: a cast to it never cuts a value, and the assignment
	// after it checks the limits.
	Name, SQL string
	IsText    bool
	Delimiter byte
	// Element is set for an array, and Fields for a composite type.
	Element *Type
	Fields  []Column

	element, relation uint32
}

func (t *Type) fields() []any {
	return []any{&t.Name, &t.SQL, &t.IsText, &t.Delimiter, &t.element, &t.relation}
}

// baseType selects a Type's fields for the type that an expression names.
func baseType(oid string) string {
	return `
		with recursive chain as (
		    select * from pg_type where oid = ` + oid + `
		    union all
		    select t.* from pg_type t join chain on t.oid = chain.typbasetype)
		select typname::text, format_type(oid, -1), typcategory = 'S', typdelim,
		       case when typcategory = 'A' then typelem else 0::oid end, typrelid, oid
		from chain where typbasetype = 0`
}

func (t *Type) loadParts(ctx context.Context, q Querier) (err error) {
	if t.relation != 0 {
		t.Fields, err = loadColumns(ctx, q, t.relation)
	} else if t.element != 0 {
		t.Element = &Type{}
		if err = q.QueryRow(ctx, baseType("$1"), t.element).Scan(append(t.Element.fields(), nil)...); err == nil {
			err = t.Element.loadParts(ctx, q)
		}
	}
	return err
}

func loadColumns(ctx context.Context, q Querier, relation uint32) ([]Column, error) {
	columns, err := list(ctx, q, func(c *Column) []any {
		return append(c.Base.fields(), nil, &c.Name, &c.Quoted, &c.Type, &c.HasDefault, &c.Serial, &c.Fixed)
	}, `
		select base.*, a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
		       a.atthasdef or a.attidentity <> '' or base.oid <> a.atttypid or c.relkind = 'v',
		       a.attidentity <> '' or coalesce(pg_get_expr(d.adbin, d.adrelid) like 'nextval(%', false),
		       a.attidentity = 'a'
		from pg_attribute a
		join pg_class c on c.oid = a.attrelid
		left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum),
		lateral (`+baseType("a.atttypid")+`) base
		where a.attrelid = $1 and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
		order by a.attnum`, relation)
	for i := 0; err == nil && i < len(columns); i++ {
		err = columns[i].Base.loadParts(ctx, q)
	}
	return columns, err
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
