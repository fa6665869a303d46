package convert

import (
	"bytes"
	"cmp"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// fill gives a row's cells their values. A delete needs only its key, so nothing else in it can fail.
func (r *Rows) fill(row row, from *payload.Node) error {
	if row.target.byName != nil {
		return r.fillByName(row, from)
	}
	cells := r.cellsOf(row)
	for i := range row.target.columns {
		c := &row.target.columns[i]
		if c.inherited || row.delete && !slices.Contains(row.target.key, i) {
			continue
		}
		var (
			written []byte
			err     error
		)
		if c.source.property != nil {
			written, cells[i].present = c.source.property(&r.in)
			cells[i].text, err = c.converter.fromProperty(written)
		} else if c.source.steps != nil {
			if r.found = from.Find(c.source.steps, r.found[:0]); len(r.found) > 0 {
				written, cells[i].present = r.found[0].Written(), true
				cells[i].text, err = c.fromFound(r.found)
			}
		}
		if !cells[i].present && c.fallback != nil {
			written, cells[i].present = []byte(*c.fallback), true
			cells[i].text, err = c.converter.fromProperty(written)
		}
		if err != nil {
			return c.misfit(cmp.Or(c.source.path, "default"), written, model.PhraseOf(err))
		}
	}
	return nil
}

func (c *column) fromFound(found []payload.Node) ([]byte, error) {
	switch {
	case len(found) == 1:
		return c.converter.fromValue(found[0].Value)
	case len(found) > payload.MaxValues:
		return nil, payload.ErrTooManyValues
	case c.converter.kind == kindArray:
		return c.converter.fromItems(valuesOf(found, func(s payload.Node) payload.Value { return s.Value }))
	}
	return nil, model.Refuse(model.Invalid, "the message has it several times; use a section, or an array column")
}

func (r *Rows) fillByName(row row, from *payload.Node) error {
	t, cells, matched := row.target, r.cellsOf(row), false
	for place, field := range from.CachedFields() {
		i := r.match(t, place, field.Name)
		if i < 0 || row.delete && !slices.Contains(t.key, i) {
			continue
		}
		c := &t.columns[i]
		var err error
		switch repeats := field.XML != nil && c.converter.kind == kindArray; {
		case repeats && !cells[i].present:
			cells[i].text, err = c.fromFound(from.Find([]string{field.XML.Name}, nil))
		case repeats:
		case cells[i].present:
			return model.Refuse(model.Invalid, "two fields match column %v, and the second is %v; list the rule's columns to choose one", c.Name, string(field.Name))
		default:
			cells[i].text, err = c.converter.fromValue(field.Value)
		}
		if err != nil {
			return c.misfit(string(field.Name), field.Written(), model.PhraseOf(err))
		}
		cells[i].present, matched = true, true
	}
	if !matched {
		return model.Refuse(model.Invalid, "no field of the message matches a column of %v", t.table.Name)
	}
	return nil
}

type match struct {
	target *target
	field  []byte
	column int
}

// match returns the column that a field fills, or -1. Messages of a topic mostly list their fields alike.
func (r *Rows) match(t *target, place int, field []byte) int {
	if place == len(r.matches) {
		r.matches = append(r.matches, match{})
	}
	known := &r.matches[place]
	if known.target != t || !bytes.Equal(known.field, field) {
		*known = match{t, field, -1}
		if column, ok := t.byName[foldName(string(field))]; ok {
			known.column = column
		}
	}
	return known.column
}
