package store

import "context"

// Type is a type that is not a domain.
type Type struct {
	// Name is the catalog's. SQL has no length or precision: a cast to it never cuts a value, and the assignment
	// after it checks the limits.
	Name, SQL string
	OID       uint32
	IsText    bool
	Delimiter byte
	// Element is set for an array, and Fields for a composite type.
	Element *Type
	Fields  []Column

	element, relation uint32
}

func (t *Type) fields() []any {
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

func (t *Type) loadParts(ctx context.Context, q Querier) (err error) {
	if t.relation != 0 {
		t.Fields, err = loadColumns(ctx, q, t.relation)
	} else if t.element != 0 {
		t.Element = &Type{}
		if err = q.QueryRow(ctx, baseType("$1"), t.element).Scan(t.Element.fields()...); err == nil {
			err = t.Element.loadParts(ctx, q)
		}
	}
	return err
}

func loadColumns(ctx context.Context, q Querier, relation uint32) ([]Column, error) {
	columns, err := list(ctx, q, func(c *Column) []any {
		return append(c.Base.fields(), &c.Name, &c.Quoted, &c.Type, &c.HasDefault, &c.Serial, &c.Fixed, &c.Constrained)
	}, `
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
		err = columns[i].Base.loadParts(ctx, q)
	}
	return columns, err
}
