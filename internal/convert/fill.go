package convert

import (
	"bytes"
	"cmp"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// fill gives a row's cells their values, from an object or from an item of a section.
// A delete needs only its key, so no other field of it can fail the message.
func (b *Batch) fill(row Row, from *payload.Node) error {
	if row.Target.byName != nil {
		return b.fillByName(row, from)
	}
	cells := b.Cells(row)
	for i := range row.Target.Columns {
		c := &row.Target.Columns[i]
		if c.inherited || !row.needs(i) {
			continue
		}
		if err := b.fillCell(&cells[i], c, from); err != nil {
			return err
		}
	}
	return nil
}

func (r *Row) needs(column int) bool { return !r.Delete || slices.Contains(r.Target.Key, column) }

// fillCell takes the value that the column's selector finds, or else the rule's default.
func (b *Batch) fillCell(cell *Cell, c *TargetColumn, from *payload.Node) error {
	var (
		written []byte
		err     error
	)
	switch {
	case c.selector.property != nil:
		written, cell.Present = c.selector.property(&b.in)
		cell.Text, err = c.converter.fromProperty(written)
	case c.selector.path != nil:
		b.found = from.Find(c.selector.path, b.found[:0])
		if len(b.found) > 0 {
			written = b.found[0].Written()
			cell.Present = true
			cell.Text, err = c.converter.fromFound(b.found)
		}
	}
	if !cell.Present {
		if err := b.checkAbsence(&c.selector, from); err != nil {
			return err
		}
	}
	if !cell.Present && c.fallback != nil {
		written = []byte(*c.fallback)
		cell.Present = true
		cell.Text, err = c.converter.fromProperty(written)
	}
	if err != nil {
		return c.Misfit(cmp.Or(c.selector.text, "default"), written, model.PhraseOf(err))
	}
	return nil
}

// fromFound renders what a path led to. Only an array can take several values.
func (c *converter) fromFound(found []payload.Node) ([]byte, error) {
	switch {
	case len(found) == 1:
		return c.fromValue(found[0].Value)
	case len(found) > payload.MaxValues:
		return nil, payload.ErrTooManyValues
	case c.kind == kindArray:
		return c.fromItems(valuesOf(found, func(n payload.Node) payload.Value { return n.Value }))
	}
	return nil, model.Refuse(model.Invalid, "the message has it several times; use a section, or an array column")
}

// fillByName gives each field to the column of the same name. A field with no column is dropped, but one at least must match.
func (b *Batch) fillByName(row Row, from *payload.Node) error {
	t := row.Target
	cells := b.Cells(row)
	matched := false
	for place, field := range from.CachedFields() {
		i := b.columnFor(t, place, field.Name)
		if i < 0 || !row.needs(i) {
			continue
		}
		c := &t.Columns[i]
		// XML writes an array by repeating an element, so the first one brings in all the others.
		isRepeatable := field.XML != nil && c.converter.kind == kindArray
		var err error
		switch {
		case isRepeatable && cells[i].Present && hasField(from.CachedFields()[:place], field.Name):
			continue
		case cells[i].Present:
			return model.Refuse(model.Invalid, "two fields match column %v, and the second is %v; list the rule's columns to choose one", c.Name, string(field.Name))
		case isRepeatable:
			cells[i].Text, err = c.converter.fromFound(from.Find(payload.Path{field.XML.Name}, nil))
		default:
			cells[i].Text, err = c.converter.fromValue(field.Value)
		}
		if err != nil {
			return c.Misfit(string(field.Name), field.Written(), model.PhraseOf(err))
		}
		cells[i].Present = true
		matched = true
	}
	if !matched {
		return model.Refuse(model.Invalid, "no field of the message matches a column of %v", t.Table.Name)
	}
	return nil
}

// hasField searches from the end, since the repeats of an element usually stand together.
func hasField(fields []payload.Field, name []byte) bool {
	_, found := payload.Last(fields, string(name))
	return found
}

// match remembers which column a field filled.
type match struct {
	target *Target
	field  []byte
	column int
}

// columnFor returns the column that a field fills, or -1. Folding a name allocates, and the messages of a topic
// mostly list their fields alike, so the last answer for each place in the list is kept.
func (b *Batch) columnFor(t *Target, place int, field []byte) int {
	if place == len(b.matches) {
		b.matches = append(b.matches, match{})
	}
	known := &b.matches[place]
	if known.target != t || !bytes.Equal(known.field, field) {
		*known = match{target: t, field: field, column: -1}
		if column, ok := t.byName[foldName(string(field))]; ok {
			known.column = column
		} else {
			known.column = t.cutColumnFor(string(field))
		}
	}
	return known.column
}

// cutColumnFor returns the column whose name PostgreSQL has cut from a field's, or -1.
func (t *Target) cutColumnFor(field string) int {
	// The search is slow, and is spared for a name that is too short even if the column's has many underscores.
	if len(field) < longestName/2 {
		return -1
	}
	// A rule that lists no columns has the table's, in the same order.
	i := columnNamed(t.Table.Columns, field)
	if i < 0 || t.Columns[i].inherited {
		return -1
	}
	return i
}
