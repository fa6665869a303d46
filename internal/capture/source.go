// Package capture is all that touches the user's tables on the way out. It puts triggers on a publication's tables, which
// queue the key of each changed row, and later turns those keys into messages.
//
// The queue holds only keys, and a row is read when its message is sealed. A message therefore has the row's present
// state, several changes may share one message, and a backfill is nothing but more keys.
package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Source is a publication's tables, as the catalog has them at one moment.
type Source struct {
	publication model.Publication
	table       table
	// key is the table's primary key. watched begins with the table itself, and goes on with its children.
	key     []column
	watched []watchedTable
	// body is the expression that makes a message of a row named stored.
	body string
}

type table struct {
	// name is quoted, and has its schema.
	name string
	// family has the table and its partitions, at any depth.
	family []string
	// columns has those of the primary key first, in its order.
	columns []column
}

type column struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	IsKey bool   `json:"is_key"`
}

func (c column) quoted() string { return pgx.Identifier{c.Name}.Sanitize() }

// watchedTable is a table whose changes send a row of the source, with the columns that hold that row's key.
type watchedTable struct {
	table
	holders []column
}

// Describe checks a publication against the catalog. Its errors blame the publication's fields.
func Describe(ctx context.Context, q store.Querier, p model.Publication) (*Source, error) {
	own, err := describeTable(ctx, q, p.Table)
	if err != nil {
		return nil, model.InField("table", err)
	}
	s := &Source{publication: p, table: own, body: `convert_to(to_json(stored.*)::text, 'UTF8')`}
	s.key = slices.DeleteFunc(slices.Clone(own.columns), func(c column) bool { return !c.IsKey })
	if len(s.key) == 0 {
		return nil, model.InField("table", model.Refuse(model.Invalid, "table %v has no primary key, which its messages need as their key; add one", own.name))
	}
	s.watched = []watchedTable{{table: own, holders: s.key}}
	for _, child := range p.Also {
		watched, err := s.describeChild(ctx, q, child)
		if err != nil {
			return nil, model.InField("also", err)
		}
		s.watched = append(s.watched, watched)
	}
	if p.Body != "" {
		s.body, err = describeBody(ctx, q, p.Body, own.name)
	}
	return s, model.InField("body", err)
}

// Tables lists the tables whose changes are sent, as quoted names with their schemas.
func (s *Source) Tables() (names []string) {
	for _, watched := range s.watched {
		names = append(names, watched.family...)
	}
	return names
}

func describeTable(ctx context.Context, q store.Querier, name string) (t table, _ error) {
	var (
		isTable, isReserved, mayRead, mayWatch, hidesRows, isInherited bool
		user                                                           string
	)
	err := q.QueryRow(ctx, `
		select format('%I.%I', n.nspname, c.relname), c.relkind in ('r', 'p'),
		       n.nspname in ('tidemark', 'information_schema') or n.nspname like 'pg\_%',
		       has_table_privilege(c.oid, 'select'), has_table_privilege(c.oid, 'trigger'), row_security_active(c.oid),
		       c.relkind = 'r' and exists (select from pg_inherits where inhparent = c.oid), quote_ident(current_user),
		       array(select format('%I.%I', pn.nspname, p.relname) from pg_class p join pg_namespace pn on pn.oid = p.relnamespace
		             where p.oid = c.oid or p.oid in (select relid from pg_partition_tree(c.oid)) order by p.oid),
		       (select coalesce(jsonb_agg(jsonb_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'is_key', place is not null)
		                                  order by place, attnum), '[]')
		        from pg_attribute left join pg_constraint k on k.conrelid = c.oid and k.contype = 'p', array_position(k.conkey, attnum) place
		        where attrelid = c.oid and attnum > 0 and not attisdropped)
		from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = to_regclass($1)`, name).
		Scan(&t.name, &isTable, &isReserved, &mayRead, &mayWatch, &hidesRows, &isInherited, &user, &t.family, &t.columns)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return t, model.Refuse(model.Invalid, "there is no table %v; write its name as in SQL, with its schema", name)
	case isMisspelt(err):
		return t, model.Refuse(model.Invalid, "table %v cannot be used: %v", name, store.ReasonOf(err).Phrase())
	case err != nil:
		return t, err
	case isReserved:
		return t, model.Refuse(model.Invalid, "table %v belongs to Tidemark or to PostgreSQL, and is never sent", t.name)
	case !isTable:
		return t, model.Refuse(model.Invalid, "only a table's changes can be seen, and %v is not one; name the table, and read the view in a body function", t.name)
	case !mayRead || !mayWatch:
		return t, model.Refuse(model.Invalid, "Tidemark's database user may not read and watch the table; run: grant select, trigger on %v to %v", t.name, user)
	case hidesRows:
		return t, model.Refuse(model.Invalid, "row-level security may hide rows of table %v from Tidemark; run: alter role %v bypassrls", t.name, user)
	case isInherited:
		return t, model.Refuse(model.Invalid, "other tables inherit from %v, and neither its triggers nor its key cover their rows; name those tables, or use partitions", t.name)
	}
	return t, nil
}

// isMisspelt reports whether the server could not make sense of a name, or may not look where it points.
func isMisspelt(err error) bool {
	state := store.SQLState(err)
	return strings.HasPrefix(state, "42") || strings.HasPrefix(state, "22") || state == "0A000"
}

func (s *Source) describeChild(ctx context.Context, q store.Querier, child model.ChildTable) (watchedTable, error) {
	t, err := describeTable(ctx, q, child.Table)
	watched := watchedTable{table: t}
	if err != nil {
		return watched, err
	}
	if len(child.Columns) != len(s.key) {
		return watched, model.Refuse(model.Invalid, "table %v needs a column for each part of the parent's key (%v)", t.name, joined(s.key, func(c column) string { return c.Name }))
	}
	for _, name := range child.Columns {
		i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name || c.quoted() == name })
		if i < 0 {
			i = slices.IndexFunc(t.columns, func(c column) bool { return c.Name == strings.ToLower(name) })
		}
		if i < 0 {
			return watched, model.Refuse(model.Invalid, "table %v has no column %v", t.name, name)
		}
		watched.holders = append(watched.holders, t.columns[i])
	}
	return watched, nil
}

func describeBody(ctx context.Context, q store.Querier, function, rowType string) (expression string, _ error) {
	var (
		name            string
		isBytes, isFine bool
	)
	err := q.QueryRow(ctx, `
		select format('%I.%I', n.nspname, p.proname), p.prorettype = 'bytea'::regtype,
		       not p.proretset and p.prokind = 'f' and p.prorettype = any ('{bytea,text,varchar,json,jsonb,xml}'::regtype[])
		from pg_proc p join pg_namespace n on n.oid = p.pronamespace where p.oid = to_regprocedure($1 || '(' || $2 || ')')`, function, rowType).
		Scan(&name, &isBytes, &isFine)
	switch {
	case errors.Is(err, pgx.ErrNoRows) || isMisspelt(err) || err == nil && !isFine:
		return "", model.Refuse(model.Invalid, "there is no function %v(%v) that returns json, jsonb, xml, text or bytea; create one", function, rowType)
	case isBytes:
		return name + `(stored.*)`, nil
	}
	return fmt.Sprintf(`convert_to(%s(stored.*)::text, 'UTF8')`, name), err
}

func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

// literal quotes a text for SQL, whatever standard_conforming_strings says.
func literal(text string) string {
	return `E'` + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + `'`
}

// rowKeySQL makes the RowKey of a row, from the columns that hold it.
func (s *Source) rowKeySQL(row string, holders []column) string {
	parts := make([]string, len(holders))
	for i, holder := range holders {
		parts[i] = literal(s.key[i].Name) + ", " + row + "." + holder.quoted()
	}
	return "jsonb_build_object(" + strings.Join(parts, ", ") + ")"
}

// keyRecordSQL turns a RowKey back into columns of the key's types.
func (s *Source) keyRecordSQL(rowKey, alias string) string {
	return fmt.Sprintf(`jsonb_to_record(%s) %s (%s)`, rowKey, alias, joined(s.key, func(c column) string { return c.quoted() + " " + c.Type }))
}

func (s *Source) keyColumns(alias string) string {
	return joined(s.key, func(c column) string { return alias + "." + c.quoted() })
}
