package convert

import (
	"errors"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// What is particular to Debezium's events, once package envelope has read them:
//
//   - A rule with no key takes its table's primary key, which must be the fields of the Kafka key.
//   - Every write is a patch. An event has all of its row's fields, except for the large values that have not changed,
//     and a patch keeps those.
//   - A table with no key only takes inserts, unless the rule stores $op and so keeps a log of events.

// ErrTruncates turns away a message that empties a table, unless its origin allows that.
var ErrTruncates = errors.New("the message empties a table")

// adoptedKey returns the key of a rule for Debezium's events that names none.
func (t *Target) adoptedKey() []string {
	if len(t.Table.UniqueKeys) == 0 {
		return nil
	}
	primary := t.Table.UniqueKeys[0]
	isUnfilled := func(name string) bool {
		i := t.IndexOf(name)
		return i < 0 || t.storesOp() && t.Columns[i].Serial && !t.Columns[i].isListed
	}
	if slices.ContainsFunc(primary, isUnfilled) {
		return nil
	}
	return primary
}

func (t *Target) storesOp() bool {
	return slices.ContainsFunc(t.Columns, func(c TargetColumn) bool { return c.selector.text == "$op" })
}

// kafkaKeyFields lists the fields of the message's key. It is empty if there is no key, or one with no fields.
func (b *Batch) kafkaKeyFields() (names []string, _ error) {
	key, err := b.reader.Key(b.message)
	if err != nil || key.Form != envelope.KeyJSON {
		return nil, err
	}
	for _, field := range key.Value.Fields() {
		names = append(names, string(field.Name))
	}
	if slices.Equal(names, []string{"id"}) && b.in.event.IsFromMongoDB() {
		return []string{"_id"}, nil
	}
	return slices.DeleteFunc(names, namesSourceTable), nil
}

// namesSourceTable reports whether a field of a Kafka key is the one that Debezium adds where it sends several tables
// to one topic.
func namesSourceTable(field string) bool { return field == "__dbz__physicalTableIdentifier" }

// checkEventKey fails an event whose row the rule could not find. The names in Kafka keys seldom change,
// so a key is read only if it does not look like the last one.
func (b *Batch) checkEventKey(r *rule) error {
	if !r.adoptsKey && string(b.in.event.Op.JSON) == `"d"` {
		return b.checkLoggedKey(r)
	}
	if !r.adoptsKey || !r.Upserts && r.storesOp() {
		return nil
	}
	if op := string(b.in.event.Op.JSON); !r.Upserts && (op == `"u"` || op == `"d"`) {
		return model.Refuse(model.Invalid, "an update or a delete cannot find its row, since %v has no key; give the table a primary key, or the rule a key", r.Table.Name)
	}
	outline := outlineOf(b.outline[:0], b.message.Key)
	b.outline = outline
	if known, ok := b.checkedKeys[r]; ok && known == string(outline) {
		return nil
	}
	fields, err := b.kafkaKeyFields()
	if err != nil {
		return err
	}
	isInKey := func(field string) bool {
		return slices.ContainsFunc(r.Key, func(i int) bool {
			c := &r.Columns[i]
			return c.matches(field) || len(c.selector.path) > 0 && c.selector.path[len(c.selector.path)-1] == field
		})
	}
	if len(fields) > 0 && (len(fields) != len(r.Key) || slices.ContainsFunc(fields, func(field string) bool { return !isInKey(field) })) {
		return model.Refuse(model.Invalid, "the Kafka key has the fields (%v), which are not the primary key of %v; give the rule a key", strings.Join(fields, ", "), r.Table.Name)
	}
	if b.checkedKeys == nil {
		b.checkedKeys = map[*rule]string{}
	}
	b.checkedKeys[r] = string(outline)
	return nil
}

// judged returns the conditions by which a rule takes a change. A delete may have only the key of its row, so a condition on
// another field would leave the row in place. It is left out, unless the rule has a key of its own and the field is surely real.
func (b *Batch) judged(r *rule, change *envelope.Change) []condition {
	if len(r.when) == 0 || change.Event == nil || change.Operation != envelope.Remove || !r.Upserts {
		return r.when
	}
	logged, _ := b.kafkaKeyFields() // A key that cannot be read fails the message later.
	return slices.DeleteFunc(slices.Clone(r.when), func(c condition) bool {
		if c.selector.scope != inObject || len(c.selector.path) == 0 || slices.Contains(logged, c.selector.path[0]) {
			return false
		}
		name := c.selector.path[0]
		value, found := payload.Last(change.Object.Fields, name)
		return r.adoptsKey || !found || change.Object.MayBeFiller(payload.Field{Name: []byte(name), Value: value})
	})
}

// checkLoggedKey fails a delete if the rule's own key is in a part of the row that PostgreSQL has not logged. Debezium
// fills that part with zeros and defaults, which would leave the row in place and might delete another.
func (b *Batch) checkLoggedKey(r *rule) error {
	if b.message.Key == nil || r.root != nil || !b.in.event.IsFromPostgreSQL() {
		return nil
	}
	logged, err := b.kafkaKeyFields()
	if err != nil || len(logged) == 0 {
		return err
	}
	unlogged := -1
	for _, field := range b.in.event.Before.Fields {
		name := string(field.Name)
		if slices.Contains(logged, name) {
			continue
		}
		if !b.in.event.Before.MayBeFiller(field) {
			return nil // The whole row has been logged.
		}
		for _, i := range r.Key {
			if s := &r.Columns[i].selector; r.columnOf(name) == i || s.scope == inObject && len(s.path) > 0 && s.path[0] == name {
				unlogged = i
			}
		}
	}
	if unlogged < 0 {
		return nil
	}
	return model.Refuse(model.Invalid, "the delete has no value for %v, the key of %v, since PostgreSQL logs only the primary key; give the source table REPLICA IDENTITY FULL", r.Columns[unlogged].Name, r.Table.Name)
}

// outlineOf appends the end of each name in a JSON key. Two keys with the same outline have the same fields.
func outlineOf(outline, key []byte) []byte {
	const kept = 16
	for i, b := range key {
		if b == ':' && i > 0 && key[i-1] == '"' {
			name := key[:i-1]
			name = name[max(len(name)-kept, 0):]
			outline = append(outline, name[max(strings.LastIndexByte(string(name), '"'), 0):]...)
		}
	}
	return outline
}

// noteEvent marks what an event needs of the stored rows, and empties the columns that a document no longer has.
func (b *Batch) noteEvent(place int) {
	row := &b.rows[place]
	event := b.in.event
	row.NeedsStored = row.Target.Upserts && slices.ContainsFunc(event.Unchanged, row.Target.reads)
	if event.ChangesKey && (row.Delete || row.NeedsStored) {
		if b.newKeys == nil {
			b.newKeys = map[int][]byte{}
		}
		row.ChangesKey = true
		b.newKeys[row.firstCell] = event.NewKey
	}
	// The version in a deleted row of PostgreSQL's may be a zero or a default, which would make the delete stale.
	if version := row.Target.Version; row.Delete && version >= 0 {
		if s := &row.Target.Columns[version].selector; s.scope == inObject && s.property == nil && event.IsFromPostgreSQL() {
			b.Cells(*row)[version] = Cell{}
		}
	}
	if event.IsDocument && !row.Delete {
		for i := range b.Cells(*row) {
			if !row.Target.Columns[i].HasDefault {
				b.Cells(*row)[i].Present = true
			}
		}
	}
}

// reads reports whether a field of the object gives one of the target's columns its value.
func (t *Target) reads(field string) bool {
	return t.columnOf(field) >= 0 || slices.ContainsFunc(t.Columns, func(c TargetColumn) bool {
		return c.selector.scope == inObject && len(c.selector.path) > 0 && c.selector.path[0] == field
	})
}

// NewKey identifies the change of key that a row is a half of.
func (b *Batch) NewKey(row Row) []byte { return b.newKeys[row.firstCell] }

// addTruncate empties the tables of the rules that mirror the source's. The last rule goes first, as for a tombstone.
func (b *Batch) addTruncate() error {
	b.isSettled = true
	for _, r := range slices.Backward(b.plan.rules) {
		if r.shape != nil && r.shape.table.IsAbsent || !r.Upserts && r.storesOp() {
			continue
		}
		switch {
		case r.refusal != nil:
			return r.refusal
		case len(r.when) > 0 || !r.isReady():
			return model.Refuse(model.Invalid, "a truncate does not say which rows of %v came from its table; delete them by hand, and skip this message", r.Table.Name)
		case !b.in.MayTruncate:
			return ErrTruncates
		}
		if _, err := b.addRow(Row{Target: r.Target, Delete: true, Truncate: true, StartsObject: true, ObjectDeleted: true}); err != nil {
			return err
		}
	}
	return nil
}
