package convert

import (
	"errors"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// clearSections puts the deletes of an object's sections before the last row, which deletes the object.
func (r *Rows) clearSections(o *object) error {
	first, parent := len(r.rows)-1, r.rows[len(r.rows)-1]
	for _, s := range o.sections {
		if _, err := r.addChild(s, parent, true); err != nil {
			return err
		}
	}
	parent.leads = false
	r.rows = append(slices.Delete(r.rows, first, first+1), parent)
	r.rows[first].leads = true
	return nil
}

// addTombstone takes a key of several columns from a Kafka key that is a JSON object.
func (r *Rows) addTombstone(parts []payload.Field) error {
	if !slices.ContainsFunc(r.plan.objects, func(o *object) bool { return o.upserts }) {
		return model.Cancel(model.ReasonNoKeyedRule)
	} else if r.in.Key == nil {
		return model.Refuse(model.Invalid, "the tombstone has no key, so it names no row")
	}
	return r.addDeletions(string(r.in.Key), func(*object) bool { return true }, func(c *column) ([]byte, error) {
		for _, part := range parts {
			if name := foldName(string(part.Name)); c.source.property == nil && (name == foldName(c.Name) || name == foldName(c.source.path)) {
				return c.converter.fromValue(part.Value)
			}
		}
		return nil, errWholeKey
	})
}

// errWholeKey says that a column has no part of its own in a tombstone's key.
var errWholeKey = model.Refuse(model.Invalid, "for a key of several columns, the Kafka key must be a JSON object with a field for each")

// addDeletions deletes from the last table first, since it may refer to the earlier ones.
func (r *Rows) addDeletions(key string, concerns func(*object) bool, value func(*column) ([]byte, error)) error {
	for _, o := range slices.Backward(r.plan.objects) {
		if !o.upserts || !concerns(o) {
			continue
		}
		deleted, err := r.addRow(row{target: o.target, delete: true, removes: true})
		if err != nil {
			return err
		}
		for _, i := range o.key {
			c := &o.columns[i]
			text, err := value(c)
			if errors.Is(err, errWholeKey) && len(o.key) == 1 {
				text, err = c.converter.fromProperty([]byte(key))
			} else if err == nil && len(o.key) > 1 && !r.in.IsTombstone() {
				err = model.Refuse(model.Invalid, "a deletion object names one value, and the rule's key has several columns")
			}
			if err != nil {
				return c.misfit("$key", []byte(key), model.PhraseOf(err))
			}
			r.cellsOf(deleted)[i] = cell{text, true}
		}
		if err := r.clearSections(o); err != nil {
			return err
		}
	}
	return nil
}
