package sink

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/store"
)

// catalogType is a type as pg_type has it, before its parts have been looked up.
type catalogType struct {
	convert.Type
	// element is the type of an array's elements, and relation holds a composite type's fields. Each is zero for other types.
	element, relation uint32
}

// fields returns where to scan what baseType selects.
func (t *catalogType) fields() []any {
	return []any{&t.Name, &t.SQL, &t.IsText, &t.Delimiter, &t.element, &t.relation, &t.OID}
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

// withParts returns the type with its element or its fields described.
func (t *catalogType) withParts(ctx context.Context, q store.Querier) (convert.Type, error) {
	var err error
	switch {
	case t.relation != 0:
		t.Fields, err = loadColumns(ctx, q, t.relation)
	case t.element != 0:
		var element catalogType
		if err := q.QueryRow(ctx, baseType("$1"), t.element).Scan(element.fields()...); err != nil {
			return t.Type, err
		}
		t.Element = &convert.Type{}
		*t.Element, err = element.withParts(ctx, q)
	}
	return t.Type, err
}

// loadColumns describes the columns of a table or a composite type, without those that are generated.
func loadColumns(ctx context.Context, q store.Querier, relation uint32) ([]convert.Column, error) {
	var types []catalogType
	scan := func(row pgx.CollectableRow) (c convert.Column, _ error) {
		var base catalogType
		err := row.Scan(append(base.fields(), &c.Name, &c.Quoted, &c.Type, &c.HasDefault, &c.Serial, &c.Fixed, &c.Constrained)...)
		types = append(types, base)
		return c, err
	}
	columns, err := collect(ctx, q, scan, `
		select base.*, a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod),
		       a.atthasdef or a.attidentity <> '' or base.oid <> a.atttypid or c.relkind = 'v',
		       a.attidentity <> '' or coalesce(pg_get_expr(d.adbin, d.adrelid) like 'nextval(%', false),
		       a.attidentity = 'a',
		       a.attnotnull and not a.atthasdef and a.attidentity = '' or base.oid <> a.atttypid
		           or exists (select from pg_constraint where conrelid = c.oid and contype = 'c')
		from pg_attribute a
		join pg_class c on c.oid = a.attrelid
		left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum),
		lateral (`+baseType("a.atttypid")+`) base
		where a.attrelid = $1 and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
		order by a.attnum`, relation)
	for i := 0; err == nil && i < len(columns); i++ {
		columns[i].Base, err = types[i].withParts(ctx, q)
	}
	return columns, err
}
