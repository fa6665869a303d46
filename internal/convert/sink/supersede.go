package sink

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// A superseded row is never written, so PostgreSQL gets no chance to refuse it. This file decides whether it would have
// been accepted. Each of its values is vouched for in one of three ways, or else the row is written after all:
//
//   - The row that supersedes it has the same value, and PostgreSQL will judge that one.
//   - It is plainly valid, such as 12 for an integer or a short string for a varchar(50).
//   - One query casts all such values to their columns' types, and evaluates the check constraints.

// rowRules is everything in a table that can refuse a single row, apart from its columns' types.
type rowRules struct {
	// relation is the table's bare name, as PostgreSQL's errors give it.
	relation string
	// mixesKeys is set if rows with different keys could conflict in a way that the names of columns do not show.
	// So it is for a partition, whose bounds are no constraint in the catalog.
	mixesKeys bool
	// encodesAll is set if the database's encoding has every character.
	encodesAll bool
	// indexed lists the columns of all indexes, which refuse a value that is too large.
	indexed     []string
	constraints []rowConstraint
}

// rowConstraint is a check constraint, a foreign key, a generated column, an index that computes something, or a
// default that might give null where none is allowed.
type rowConstraint struct {
	Name    string
	Columns []string
	// Check is the expression of a check constraint that a query can evaluate on its own. It is empty for all else.
	Check string
}

func loadRowRules(ctx context.Context, q store.Querier, table uint32) (rowRules, error) {
	var rules rowRules
	err := q.QueryRow(ctx, `
		select (select relname::text from pg_class where oid = $1),
		       exists (select from pg_index where indrelid = $1 and (indisexclusion or indisunique and (indexprs is not null or exists (
		           select from pg_collation where oid = any (indcollation::oid[]) and not collisdeterministic))))
		           or (select relispartition from pg_class where oid = $1),
		       getdatabaseencoding() = 'UTF8',
		       array(select distinct attname::text from pg_index join pg_attribute on attrelid = indrelid and attnum = any (indkey::int2[]) where indrelid = $1)`,
		table).Scan(&rules.relation, &rules.mixesKeys, &rules.encodesAll, &rules.indexed)
	if err != nil {
		return rules, err
	}
	// A constraint that refers to the whole row, or to a generated column, is given every column.
	// A check that calls a function of the user's may read what earlier messages write, so no query evaluates it.
	// PostgreSQL 18 has checks that it does not enforce.
	rules.constraints, err = collect(ctx, q, pgx.RowToStructByPos[rowConstraint], `
		with found (name, numbers, expression) as (
		    select conname, conkey, case when contype = 'c' and not exists (
		        select from pg_depend where (classid, objid) = ('pg_constraint'::regclass, c.oid)
		                                and refclassid in ('pg_proc'::regclass, 'pg_operator'::regclass)) then pg_get_expr(conbin, conrelid) end
		    from pg_constraint c where conrelid = $1 and contype in ('c', 'f') and coalesce((to_jsonb(c) ->> 'conenforced')::bool, true)
		    union all
		    select '', array[adnum], null from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
		    where adrelid = $1 and attnotnull and attgenerated = '' and pg_get_expr(adbin, adrelid) ~ '\(|CASE|NULL'
		      and pg_get_expr(adbin, adrelid) !~ '^(nextval|now|(clock|statement|transaction)_timestamp|gen_random_uuid|uuidv\d)\([^()]*\)$'
		    union all
		    select '', array(select refobjsubid::int2 from pg_depend where (classid, objid, refobjid) = ('pg_attrdef'::regclass, d.oid, $1) and refobjsubid <> adnum), null
		    from pg_attrdef d join pg_attribute on (attrelid, attnum) = (adrelid, adnum) where adrelid = $1 and attgenerated <> ''
		    union all
		    select '', array_remove(indkey::int2[], 0::int2) || array(
		        select refobjsubid::int2 from pg_depend where (classid, objid, refobjid) = ('pg_class'::regclass, indexrelid, $1) and refobjsubid > 0), null
		    from pg_index join pg_class x on x.oid = indexrelid join pg_am on pg_am.oid = x.relam
		    where indrelid = $1 and (indexprs is not null or indpred is not null or amname <> 'btree'))
		select name::text, array(select attname::text from pg_attribute where attrelid = $1 and attnum > 0 and not attisdropped and (attnum = any (numbers) or wide)),
		       case when wide or collated then '' else coalesce(expression, '') end
		from found, lateral (
		    select coalesce(cardinality(numbers), 0) = 0 or 0 >= any (numbers) or bool_or(attgenerated <> '') as wide, bool_or(attcollation <> typcollation) as collated
		    from pg_attribute join pg_type t on t.oid = atttypid where attrelid = $1 and attnum = any (numbers)) columns
		order by name`, table)
	return rules, err
}

// constraint is a rowConstraint as it concerns one target.
type constraint struct {
	name string
	// columns are those of the target's that it looks at.
	columns []int
	// check is empty unless a query can evaluate the constraint on those alone.
	check string
}

// prepareFolding works out, once, what folding needs to know of a target.
func (t *target) prepareFolding() {
	rules := &t.table.rowRules
	isConstrained := func(name string) bool {
		return slices.ContainsFunc(rules.constraints, func(c rowConstraint) bool { return slices.Contains(c.Columns, name) })
	}
	// A new row is sure to take such a column's default, or null.
	mayBeLeftOut := func(c convert.Column) bool {
		storage := t.table.storage[c.Name]
		return !isConstrained(c.Name) && storage.Limited == c.Type && (storage.MakesValue || !storage.NotNull)
	}
	t.othersMayBeLeftOut = !slices.ContainsFunc(t.Table.Columns, func(c convert.Column) bool { return t.IndexOf(c.Name) < 0 && !mayBeLeftOut(c) })
	for _, c := range t.Columns {
		t.mayBeLeftOut = append(t.mayBeLeftOut, mayBeLeftOut(c.Column))
		storage := t.table.storage[c.Name]
		t.takesAnyText = append(t.takesAnyText, c.Base.OID == pgtype.TextOID && storage.Limited == c.Type && rules.encodesAll)
		t.isIndexed = append(t.isIndexed, slices.Contains(rules.indexed, c.Name))
	}
	for _, found := range rules.constraints {
		c := constraint{name: found.Name, check: found.Check}
		for _, name := range found.Columns {
			if i := t.IndexOf(name); i >= 0 {
				c.columns = append(c.columns, i)
			} else {
				c.check = ""
			}
		}
		t.constraints = append(t.constraints, c)
	}

	t.folds = t.Upserts && !t.Merges && !t.HasSections && t.table.plain && len(t.table.observers.family) == 1 && !rules.mixesKeys &&
		!slices.ContainsFunc(t.table.uniqueIndexes, t.couldJoinKeys) && !t.fillsFixedColumn()
}

// couldJoinKeys reports whether an index could hold two rows with different keys to be in conflict, without any
// value of theirs outside the key being the cause. Those values are the contested columns.
func (t *target) couldJoinKeys(index uniqueIndex) bool {
	hasWholeKey := !slices.ContainsFunc(t.Key, func(i int) bool { return !slices.Contains(index.Columns, t.Columns[i].Name) })
	isMadeUp := func(name string) bool {
		return t.table.storage[name].MakesValue && !slices.Contains(t.Key, t.IndexOf(name))
	}
	isSurrogate := index.IsPrimary && slices.ContainsFunc(index.Columns, isMadeUp)
	return !hasWholeKey && !isSurrogate
}

// fillsFixedColumn reports whether a column outside the key keeps the first value that it is given.
func (t *target) fillsFixedColumn() bool {
	for i, c := range t.Columns {
		if c.Fixed && !slices.Contains(t.Key, i) && !slices.Contains(t.contested, i) {
			return true
		}
	}
	return false
}

// supersede reports whether a put may be left unwritten, in favour of a later put or, if that is nil, of a delete.
// If so, and the server must still look at it, it is noted for vouchOnServer.
func (w *writer) supersede(row convert.Row, later *convert.Row, isStored bool) bool {
	// This is well under the 2,704 bytes that an entry of a B-tree may have.
	const mostIndexedBytes = 2000
	t := w.targetOf(row)
	// An upsert checks the row that it would insert, even if it then updates. A patch inserts only if it finds no row.
	mayInsert := !t.Patches || !isStored
	if later == nil && mayInsert && !t.othersMayBeLeftOut {
		return false
	}

	needsServer := false
	indexedBytes := 0
	for i, cell := range w.batch.Cells(row) {
		text := cell.Text
		if t.isIndexed[i] {
			indexedBytes += len(text)
		}
		switch {
		case t.Columns[i].InsertOnly && later != nil && !w.sameValue(row, later, i):
			return false
		case text != nil && (t.takesAnyText[i] || w.isPlainlyValid(t, i, text)):
		case w.sameValue(row, later, i):
		case !w.sends(row, i):
			if mayInsert && !t.mayBeLeftOut[i] {
				return false
			}
		case text == nil && t.storage[i].NotNull:
			return false
		case w.isPlainlyValid(t, i, text):
		case t.storage[i].castCuts():
			return false
		default:
			w.folder.doubted[i] = true
			needsServer = true
		}
	}
	if indexedBytes > mostIndexedBytes {
		return false
	}

	for _, c := range t.constraints {
		differs := later == nil || slices.ContainsFunc(c.columns, func(i int) bool { return !w.sameValue(row, later, i) })
		if !differs {
			continue
		}
		// A patch that finds its row, and has none of a constraint's columns, leaves it as satisfied as it was.
		isSent := func(i int) bool { return w.sends(row, i) }
		if !mayInsert && !slices.ContainsFunc(c.columns, isSent) {
			continue
		}
		if c.check == "" || slices.ContainsFunc(c.columns, func(i int) bool { return !isSent(i) }) {
			return false
		}
		for _, i := range c.columns {
			w.folder.doubted[i] = true
		}
		needsServer = true
	}
	if needsServer {
		w.folder.dropped = append(w.folder.dropped, row)
	}
	return true
}

// sameValue reports whether a later row does to a column just what this one does.
func (w *writer) sameValue(row convert.Row, later *convert.Row, column int) bool {
	if later == nil || w.sends(row, column) != w.sends(*later, column) {
		return false
	}
	own := w.batch.Cell(row, column).Text
	other := w.batch.Cell(*later, column).Text
	return (own == nil) == (other == nil) && bytes.Equal(own, other)
}

// castCuts reports whether a cast to the column's type shortens a value that the column would refuse.
func (s *columnStorage) castCuts() bool {
	return s.base.Fields != nil || s.base.Modifier >= 0 && slices.Contains([]string{"varchar", "bpchar", "bit", "varbit"}, s.scalar())
}

// isPlainlyValid reports whether a column's type is sure to take a value. A domain never is.
func (w *writer) isPlainlyValid(t *target, column int, text []byte) bool {
	s := &t.storage[column]
	encode := t.encoders[column]
	switch {
	case s.Limited != t.Columns[column].Type:
		return false
	case text == nil:
		return true
	case encode == nil:
		return false
	case s.base.IsText:
		if !t.table.rowRules.encodesAll && slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf }) {
			return false
		}
		return model.IsText(text) && (s.base.Modifier < 0 || utf8.RuneCount(text) <= int(s.base.Modifier)-convert.ModifierBias)
	case s.base.OID == pgtype.NumericOID && s.base.Modifier >= 0:
		precision := int((s.base.Modifier - convert.ModifierBias) >> 16)
		scale := int((s.base.Modifier - convert.ModifierBias) & 0x7ff) // A negative scale comes out as a large one, which nothing fits.
		whole, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
		// Rounding may add a digit.
		if len(whole) >= precision-scale {
			return false
		}
	}
	var valid bool
	w.keyBuffer, valid = encode(w.keyBuffer[:0], text)
	return valid
}

var errSupersededRow = &model.FaultError{Fault: model.FaultMessage, Err: errors.New("a row that a later message replaces breaks a check constraint")}

// vouchOnServer fails if PostgreSQL would have refused one of the rows that supersede noted.
func (w *writer) vouchOnServer(ctx context.Context, statements *store.Pipeline, t *target) error {
	rows := w.folder.dropped
	if len(rows) == 0 {
		return nil
	}
	if err := statements.Send(ctx); err != nil {
		return err
	}
	var doubted []int
	for i, isDoubted := range w.folder.doubted {
		if isDoubted {
			doubted = append(doubted, i)
		}
	}
	broken, err := w.breakingChecks(ctx, statements.Tx, t, rows, doubted)
	if err != nil || len(broken) == 0 {
		return err
	}
	return &model.CulpritError{Index: rows[broken[0].place].Message, Guess: true, Err: errSupersededRow}
}

// brokenCheck is a row that breaks a check constraint.
type brokenCheck struct {
	place      int
	constraint *constraint
}

// breakingChecks casts some columns of the rows to their declared types, which fails if a value does not fit. It then
// evaluates the check constraints on those columns, and returns the first, by name, that each row breaks.
func (w *writer) breakingChecks(ctx context.Context, tx pgx.Tx, t *target, rows []convert.Row, columns []int) ([]brokenCheck, error) {
	params, values := w.unnested(rows, columns, nil)
	var cast []string
	for _, i := range columns {
		cast = append(cast, fmt.Sprintf(`%s::%s as %[1]s`, t.Columns[i].Quoted, t.Columns[i].Type))
	}
	// The first condition never holds, but the planner cannot know that, and so cannot skip the rows.
	firstBroken := `case when "tidemark place" < 0 then 0`
	for n, c := range t.constraints {
		if c.check != "" && !slices.ContainsFunc(c.columns, func(i int) bool { return !slices.Contains(columns, i) }) {
			firstBroken += fmt.Sprintf(" when (%s) is false then %d", c.check, n)
		}
	}
	// Materializing makes sure that every cast is made, also of a column that no check looks at.
	sql := fmt.Sprintf(`
		with stored as materialized (select %s, row_number() over () - 1 as "tidemark place" from (select %s) given)
		select * from (select "tidemark place", (%s end)::int8 as broken from stored) checked where broken is not null`,
		strings.Join(cast, ", "), strings.Join(values, ", "), firstBroken)
	binaryFormat := []int16{pgx.BinaryFormatCode}
	result := tx.Conn().PgConn().ExecParams(ctx, sql, params, nil, binaryFormat, binaryFormat)
	var broken []brokenCheck
	for result.NextRow() {
		found := result.Values()
		broken = append(broken, brokenCheck{place: int(binary.BigEndian.Uint64(found[0])), constraint: &t.constraints[binary.BigEndian.Uint64(found[1])]})
	}
	_, err := result.Close()
	return broken, err
}
