package convert

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// Rows is the converted messages of one partition, ready to be written.
type Rows struct {
	plan    *Plan
	origin  model.Origin
	scanner payload.Scanner
	// matches remembers, by a field's place in its object, the column that it matched last time.
	matches []match
	// rows are in message order. Their cells lie one after another in cells.
	rows     []row
	cells    []cell
	messages int
	refusals []model.Refusal
}

// row is one upsert or delete, with a cell for each of its target's columns.
type row struct {
	target    *target
	message   int
	firstCell int
	delete    bool
}

type cell struct {
	// text is nil for null.
	text    []byte
	present bool
}

// Begin starts an empty set of rows, with room for so many messages.
func (p *Plan) Begin(origin model.Origin, messages int) *Rows {
	columns := 0
	for _, t := range p.targets {
		columns += len(t.columns)
	}
	return &Rows{plan: p, origin: origin, rows: make([]row, 0, messages*len(p.targets)), cells: make([]cell, 0, messages*columns)}
}

// Add converts a message. An error is the message's own fault, and adds nothing.
func (r *Rows) Add(m *model.Message) error {
	rows, cells := len(r.rows), len(r.cells)
	var err error
	if m.Body == nil {
		err = r.addTombstone(m)
	} else {
		err = r.addObjects(m)
	}
	if err != nil {
		r.rows, r.cells = r.rows[:rows], r.cells[:cells]
		return err
	}
	if len(r.rows) == rows {
		r.refusals = append(r.refusals, model.Refusal{Index: r.messages, Reason: "The message holds nothing that the rules write"})
	}
	r.messages++
	return nil
}

func (r *Rows) addRow(t *target, isDelete bool) []cell {
	first := len(r.cells)
	r.rows = append(r.rows, row{target: t, message: r.messages, firstCell: first, delete: isDelete})
	r.cells = append(r.cells, make([]cell, len(t.columns))...)
	return r.cells[first:]
}

func (r *Rows) cellsOf(row row) []cell { return r.cells[row.firstCell:][:len(row.target.columns)] }

// addTombstone deletes from the last table first, since it may refer to the earlier ones.
func (r *Rows) addTombstone(m *model.Message) error {
	for _, t := range slices.Backward(r.plan.targets) {
		switch {
		case len(t.key) == 0:
			continue
		case len(t.key) > 1:
			return fmt.Errorf("a tombstone's key cannot name a row of %s, whose key has several columns", t.table)
		case m.Key == nil:
			return errors.New("the tombstone has no key, so it names no row")
		}
		c := &t.columns[t.key[0]]
		text, err := c.fromProperty(m.Key, r.plan.location)
		if err != nil {
			return c.misfit("$key", m.Key, err.Error())
		}
		r.addRow(t, true)[t.key[0]] = cell{text, true}
	}
	return nil
}

func (r *Rows) addObjects(m *model.Message) error {
	text, err := r.plan.encoding.Text(m.Body)
	if err != nil {
		return err
	}
	in := input{Origin: r.origin, Message: m, text: text}
	return r.scanner.Objects(text, func(fields []payload.Field) error {
		in.index++
		for _, t := range r.plan.targets {
			cells := r.addRow(t, false)
			if t.byName != nil {
				err = r.fillByName(t, cells, fields)
			} else {
				err = r.fillByPath(t, cells, fields, &in)
			}
			if err == nil {
				err = t.requireKey(cells)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Rows) fillByName(t *target, cells []cell, fields []payload.Field) error {
	matched := false
	for place, field := range fields {
		i := r.match(t, place, field.Name)
		if i < 0 {
			continue
		}
		if cells[i].present {
			return fmt.Errorf("two fields match column %s, and the second is %s; list the rule's columns to choose one", t.columns[i].Name, field.Name)
		}
		text, err := t.columns[i].fromJSON(field.Value, r.plan.location)
		if err != nil {
			return t.columns[i].misfit(string(field.Name), field.Value, err.Error())
		}
		cells[i], matched = cell{text, true}, true
	}
	if !matched {
		return fmt.Errorf("no field of the message matches a column of %s", t.table)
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

func (r *Rows) fillByPath(t *target, cells []cell, fields []payload.Field, in *input) error {
	for i := range t.columns {
		var (
			c     = &t.columns[i]
			value []byte
			err   error
		)
		if c.source.property != nil {
			value, cells[i].present = c.source.property(in)
			cells[i].text, err = c.fromProperty(value, r.plan.location)
		} else if value = c.source.find(fields); value != nil {
			cells[i].present = true
			cells[i].text, err = c.fromJSON(value, r.plan.location)
		}
		if err != nil {
			return c.misfit(c.source.path, value, err.Error())
		}
	}
	return nil
}

// requireKey refuses a row that no later message could update or delete.
func (t *target) requireKey(cells []cell) error {
	for _, i := range t.key {
		if cells[i].text == nil && (cells[i].present || !t.columns[i].HasDefault || t.columns[i].Serial) {
			return fmt.Errorf("the message has no value for %s, the key of %s", t.columns[i].Name, t.table)
		}
	}
	return nil
}
