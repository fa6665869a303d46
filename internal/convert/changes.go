package convert

import (
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// Add converts the changes that reader finds in a message. An error is a model.Cancellation if no rule wants
// the message, and otherwise the message's own fault. With either, the batch is left as it was.
func (b *Batch) Add(m payload.Message, reader *envelope.Reader) error {
	firstRow := len(b.rows)
	b.firstCell = len(b.cells)
	b.in.Message = m
	if err := b.addChanges(reader); err != nil {
		b.rows = b.rows[:firstRow]
		b.cells = b.cells[:b.firstCell]
		return err
	}
	b.messages++
	return nil
}

func (b *Batch) addChanges(reader *envelope.Reader) error {
	const mostNamed = 10
	var unmatched []string
	firstRow := len(b.rows)
	changes := 0
	err := reader.Changes(b.in.Message, func(change envelope.Change) error {
		changes++
		before := len(b.rows)
		name, err := b.addChange(&change, changes)
		if len(b.rows) == before && len(unmatched) < mostNamed && !slices.Contains(unmatched, name) {
			unmatched = append(unmatched, name)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case changes == 0:
		return model.Cancel(model.ReasonNoObjects)
	case len(b.rows) == firstRow:
		return model.Cancel(model.ReasonNoRule, typeList(unmatched))
	}
	return nil
}

// addChange applies every rule that takes a change, and returns what to call its object if none does.
func (b *Batch) addChange(change *envelope.Change, index int) (name string, _ error) {
	objectType := change.Object.Type
	switch {
	case change.Operation == envelope.Tombstone:
		return "", b.addTombstone(&change.Key)
	// A rule that names the type of the notice itself stores it, and then nothing is deleted.
	case change.Operation == envelope.Delete && !b.plan.namesType(objectType):
		return objectType + " (" + change.DeletedType + ")", b.addDelete(change.DeletedType, change.DeletedKey)
	}
	return objectType, b.addObject(&change.Object, index)
}

func (p *Plan) namesType(objectType string) bool {
	return slices.ContainsFunc(p.rules, func(r *rule) bool { return r.objectType == objectType })
}

// typeList names the types of object that no rule took. An empty name stands for an object with no type.
func typeList(names []string) model.Phrase {
	var list model.Phrase
	for _, name := range names {
		item := model.Verbatim(name)
		if name == "" {
			item = model.Say("an object with no type")
		}
		if !list.IsZero() {
			item = model.Say("%v, %v", list, item)
		}
		list = item
	}
	return list
}

func (b *Batch) addObject(object *envelope.Object, index int) error {
	for _, r := range b.plan.rules {
		if r.objectType != "" && r.objectType != object.Type {
			continue
		}
		b.object = object.Node()
		b.in.index = index
		if err := b.applyRule(r); err != nil {
			return err
		}
	}
	return nil
}

// applyRule adds the rows that one rule makes of the current object.
func (b *Batch) applyRule(r *rule) error {
	if r.refusal != nil {
		return r.refusal
	}
	deletes, err := b.isTrue(r.deleteWhen)
	if err != nil {
		return err
	}
	parent, err := b.addRow(Row{Target: r.Target, Delete: deletes, StartsObject: true, ObjectDeleted: deletes})
	if err != nil {
		return err
	}
	if err := b.fill(parent, &b.object); err != nil {
		return err
	}
	if err := b.requireKey(parent); err != nil {
		return err
	}
	if deletes {
		return b.deleteSections(r)
	}
	for _, s := range r.sections {
		if err := b.replaceSection(s, parent); err != nil {
			return err
		}
	}
	return nil
}

// requireKey refuses a row that no later message could update or delete. A column's own default may stand for an
// absent part of the key, unless it is a sequence, or the value is needed to find a stored row or to link a section.
func (b *Batch) requireKey(row Row) error {
	t := row.Target
	needsValue := row.Delete || t.Patches || t.HasSections
	for _, i := range t.Key {
		cell := b.Cell(row, i)
		if cell.Text != nil {
			continue
		}
		c := &t.Columns[i]
		if needsValue || cell.Present || !c.HasDefault || c.Serial {
			return model.Refuse(model.Invalid, "the message has no value for %v, the key of %v", c.Name, t.Table.Name)
		}
	}
	return nil
}

// replaceSection deletes a section's stored rows, and adds those of the current object.
// A patch that does not mention the section leaves it alone.
func (b *Batch) replaceSection(s *section, parent Row) error {
	lists := b.object.Find(s.list.path, nil)
	if len(lists) == 0 {
		if err := b.checkAbsence(&s.list, &b.object); err != nil {
			return err
		}
		if err := b.checkContainer(s); err != nil {
			return err
		}
	}
	if parent.Target.Patches && len(lists) == 0 && !b.hasContainerOf(s) {
		return nil
	}
	if parent.Target.Upserts {
		if _, err := b.addSectionRow(s, parent, true); err != nil {
			return err
		}
	}
	b.in.index = 0
	for i := range lists {
		err := lists[i].EachItem(func(item payload.Value) error {
			if item.IsNull() {
				return nil
			}
			if !s.canRead(item) {
				return s.errShape()
			}
			row, err := b.addSectionRow(s, parent, false)
			if err != nil {
				return err
			}
			b.in.index++
			node := lists[i].Item(item)
			return b.fill(row, &node)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hasContainerOf reports whether the object has what would hold the section's rows, as <Lines/> does for the path Lines/Line.
func (b *Batch) hasContainerOf(s *section) bool {
	container := s.list.path[:len(s.list.path)-1]
	return len(container) > 0 && len(b.object.Find(container, nil)) > 0
}

// addSectionRow adds a row of a section, with the values that it has from its parent.
func (b *Batch) addSectionRow(s *section, parent Row, isDelete bool) (Row, error) {
	row, err := b.addRow(Row{Target: s.Target, Delete: isDelete, ObjectDeleted: parent.ObjectDeleted})
	if err != nil {
		return row, err
	}
	for _, link := range s.links {
		b.Cells(row)[link.own] = b.Cell(parent, link.parent)
	}
	return row, nil
}
