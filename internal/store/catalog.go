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
	// Plain is set for an ordinary table with no rules, row security or triggers of the user's.
	Plain bool
}

// Column is a column that can be written.
type Column struct {
	Name   string
	Quoted string
	// Type is the declared type. BaseType is the one under any domains, with no length or precision:
	// a cast to it never cuts a value, and the assignment after it checks the limits.
	Type     string
	BaseType string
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
		        where a.attrelid = c.oid and a.attnum = any ((i.indkey::int2[])[0:i.indnkeyatts - 1]))), '[]')
		    from pg_index i
		    where i.indrelid = c.oid and i.indisunique and i.indimmediate and i.indisvalid and i.indpred is null and i.indexprs is null),
		    c.relkind = 'r' and not c.relhasrules and not c.relrowsecurity
		    and not exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal)
		from pg_class c join pg_namespace n on n.oid = c.relnamespace
		where c.oid = to_regclass($1) and c.relkind in ('r', 'p', 'v', 'f')`, name).Scan(&oid, &table.Name, &table.UniqueKeys, &table.Plain)
	if errors.Is(err, pgx.ErrNoRows) {
		return table, model.Refuse(model.Invalid, "table %v does not exist; create it, or write its name as in SQL", name)
	} else if err != nil {
		return table, model.Refuse(model.Invalid, "table %v cannot be looked up: %v", name, Describe(err))
	}
	table.Columns, err = list(ctx, q, func(c *Column) []any {
		return []any{&c.Name, &c.Quoted, &c.Type, &c.BaseType, &c.HasDefault, &c.Serial, &c.Fixed}
	}, `
		select a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod), format_type(base.oid, -1),
		       a.atthasdef or a.attidentity <> '' or base.oid <> a.atttypid or c.relkind = 'v',
		       a.attidentity <> '' or coalesce(pg_get_expr(d.adbin, d.adrelid) like 'nextval(%', false),
		       a.attidentity = 'a'
		from pg_attribute a
		join pg_class c on c.oid = a.attrelid
		left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum),
		lateral (
		    with recursive chain as (
		        select oid, typbasetype from pg_type where oid = a.atttypid
		        union all
		        select t.oid, t.typbasetype from pg_type t join chain on t.oid = chain.typbasetype)
		    select oid from chain where typbasetype = 0) base
		where a.attrelid = $1 and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
		order by a.attnum`, oid)
	return table, err
}

// Function is a SQL handler, as the catalog describes it.
type Function struct {
	// Name is quoted for SQL.
	Name        string
	ReturnsText bool
}

// LoadFunction finds the function that a handler names. As in SQL, a name that matches nothing is tried in lower case.
func LoadFunction(ctx context.Context, q Querier, handler model.Handler) (Function, error) {
	var (
		function   Function
		returnsSet bool
	)
	err := q.QueryRow(ctx, `
		select format('%I.%I', n.nspname, p.proname), t.typcategory = 'S', p.proretset
		from pg_proc p join pg_namespace n on n.oid = p.pronamespace join pg_type t on t.oid = p.prorettype
		where n.nspname in ($1::text, lower($1)) and p.proname in ($2::text, lower($2)) and p.prokind = 'f'
		  and p.pronargs - p.pronargdefaults <= 1 and p.proargtypes[0] = 'tidemark.message'::regtype
		order by n.nspname = $1 desc, p.proname = $2 desc limit 1`,
		handler.Module, handler.Method).Scan(&function.Name, &function.ReturnsText, &returnsSet)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = model.Refuse(model.Invalid, "function %v.%v(tidemark.message) does not exist; create it first", handler.Module, handler.Method)
	case err == nil && returnsSet:
		err = model.Refuse(model.Invalid, "function %v returns a set; make it return void or text", function.Name)
	}
	return function, err
}

// ListHandlers lists the functions that can be handlers.
func ListHandlers(ctx context.Context, q Querier) ([]model.Handler, error) {
	return list(ctx, q, func(h *model.Handler) []any { return []any{&h.Module, &h.Method} }, `
		select n.nspname::text, p.proname::text from pg_proc p join pg_namespace n on n.oid = p.pronamespace
		where p.prokind = 'f' and not p.proretset and p.pronargs - p.pronargdefaults <= 1 and p.proargtypes[0] = 'tidemark.message'::regtype
		order by 1, 2`)
}
