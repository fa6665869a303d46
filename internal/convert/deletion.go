package convert

import (
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// addTombstone deletes by the Kafka key from the table of every rule that has a key.
// Here and in addDelete the last rule goes first, since its table may refer to those of the earlier ones.
func (b *Batch) addTombstone(keyFields []payload.Field) error {
	if !slices.ContainsFunc(b.plan.rules, func(r *rule) bool { return r.Upserts }) {
		return model.Cancel(model.ReasonNoKeyedRule)
	}
	if b.in.Key == nil {
		return model.Refuse(model.Invalid, "the tombstone has no key, so it names no row")
	}
	for _, r := range slices.Backward(b.plan.rules) {
		if !r.Upserts {
			continue
		}
		err := b.deleteByKey(r, b.in.Key, func(c *TargetColumn) ([]byte, error) {
			if value, ok := c.fieldOfKey(keyFields); ok {
				return c.converter.fromValue(value)
			}
			if len(r.Key) > 1 {
				return nil, model.Refuse(model.Invalid, "for a key of several columns, the Kafka key must be a JSON object with a field for each")
			}
			return c.converter.fromProperty(b.in.Key)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fieldOfKey finds the field of a Kafka key that is named like the column or like its path.
// A column that is filled from a property, such as $key, has none.
func (c *TargetColumn) fieldOfKey(fields []payload.Field) (payload.Value, bool) {
	if c.selector.property != nil {
		return payload.Value{}, false
	}
	for _, field := range fields {
		if c.matches(string(field.Name)) || foldName(string(field.Name)) == foldName(c.selector.text) {
			return field.Value, true
		}
	}
	return payload.Value{}, false
}

// addDelete deletes an object from the table of every rule that has a key and takes its type.
func (b *Batch) addDelete(deletedType string, key payload.Value) error {
	for _, r := range slices.Backward(b.plan.rules) {
		takesType := r.deletedTypes == nil || slices.Contains(r.deletedTypes, deletedType)
		if !r.Upserts || !takesType {
			continue
		}
		err := b.deleteByKey(r, key.Written(), func(c *TargetColumn) ([]byte, error) {
			text, err := c.converter.fromValue(key)
			if err == nil && len(r.Key) > 1 {
				return nil, model.Refuse(model.Invalid, "a deletion object names one value, and the rule's key has several columns")
			}
			return text, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteByKey adds the rows that delete one object and its sections. valueFor gives each column of the key its text.
// The key as written is only for an error to show.
func (b *Batch) deleteByKey(r *rule, written []byte, valueFor func(*TargetColumn) ([]byte, error)) error {
	row, err := b.addRow(Row{Target: r.Target, Delete: true, ObjectDeleted: true})
	if err != nil {
		return err
	}
	for _, i := range r.Key {
		c := &r.Columns[i]
		text, err := valueFor(c)
		if err != nil {
			return c.Misfit("$key", written, model.PhraseOf(err))
		}
		b.Cells(row)[i] = Cell{Text: text, Present: true}
	}
	return b.deleteSections(r)
}

// deleteSections is called when the last row deletes an object. It puts the deletes of the object's sections before
// that row, since they may have a foreign key to it.
func (b *Batch) deleteSections(r *rule) error {
	first := len(b.rows) - 1
	parent := b.rows[first]
	b.rows = b.rows[:first]
	for _, s := range r.sections {
		if _, err := b.addSectionRow(s, parent, true); err != nil {
			return err
		}
	}
	parent.StartsObject = false
	b.rows = append(b.rows, parent)
	b.rows[first].StartsObject = true
	return nil
}
