package convert

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// A rule with create: true lets its messages shape its table. Before an object is converted, this file compares it with
// the table. If the table is missing, lacks a column or has one that is too narrow, the message is turned away with a
// Growth. Whoever processes it has package sink carry that out, compiles the rules again, and tries the message again.

// mostColumns bounds what messages can add, since a sender may use its data as the names of fields.
const mostColumns = 500

// Growth is the error of a message whose table must be created or altered first.
type Growth struct {
	// Table is named as in SQL. Key is the primary key, if the table must be created.
	Table   string
	Key     []string
	Columns []WantedColumn
}

// WantedColumn is a column that must exist, with a type at least as wide as this one.
type WantedColumn struct{ Name, Type string }

func (g *Growth) Error() string { return "table " + g.Table + " must be created or altered first" }

// shape is what a rule that creates knows of its table.
type shape struct {
	table Table
	// isReady is false if the table, or a column that the rule cannot do without, does not exist yet.
	isReady bool
	key     []string
	// needed lists those columns, and awaited the listed ones that the table lacks.
	needed  []string
	awaited []awaitedColumn
	// takesRest is set if fields match columns by name, except for the taken ones, which paths lead into.
	takesRest bool
	taken     []string
}

type awaitedColumn struct {
	name     string
	selector selector
	// isText is set if the column's type cannot be told from the field's.
	isText bool
}

// newShape also returns the rule without the listed columns that the table lacks.
func newShape(written model.ObjectRule, table Table) (*shape, model.ObjectRule, error) {
	s := &shape{table: table, key: written.Key, takesRest: len(written.Columns) == 0 || written.MatchRest}
	lacks := func(name string) bool {
		_, err := table.column(name)
		return err != nil
	}
	s.needed = slices.Concat(written.Key, written.InsertOnly)
	if written.Version != "" {
		s.needed = append(s.needed, written.Version)
	}
	s.isReady = !table.IsAbsent && !slices.ContainsFunc(s.needed, lacks)

	var present []model.ColumnRule
	for _, c := range written.Columns {
		found, err := selectorOf(c)
		if err != nil {
			return nil, written, model.Within(model.Say("column %v", c.Column), err)
		}
		if found.scope == inObject && len(found.path) > 0 {
			s.taken = append(s.taken, found.path[0])
		}
		switch {
		case !lacks(c.Column):
			present = append(present, c)
		case c.SQL != "" || c.Lookup != nil || c.Epoch != "":
			return nil, written, model.Refuse(model.Invalid, "the type of column %v cannot be told from a message; create the table with that column first", c.Column)
		default:
			s.awaited = append(s.awaited, awaitedColumn{name: c.Column, selector: found, isText: len(c.Map) > 0 || c.Default != nil})
		}
	}
	for _, rows := range written.Rows {
		if path, ok := payload.ParsePath(rows.Path); ok {
			s.taken = append(s.taken, path[0])
		}
	}
	s.isReady = s.isReady && (len(present) > 0 || s.takesRest)
	written.Columns = present
	written.MatchRest = s.takesRest
	return s, written, nil
}

// checkShape returns a *Growth if the current object does not fit the rule's table.
func (b *Batch) checkShape(r *rule, schema *envelope.Schema) error {
	s := r.shape
	wanted, err := b.awaitedColumns(s, schema)
	if err != nil {
		return err
	}
	if s.takesRest {
		wanted = b.appendRest(wanted, r, schema)
	}
	wanted = b.appendListed(wanted, r)
	if len(wanted) == 0 && s.isReady {
		return nil
	}
	growth := &Growth{Table: s.table.Name, Columns: wanted}
	added := 0
	for _, c := range wanted {
		if c.Name == "" || !model.IsText([]byte(c.Name)) {
			return model.Refuse(model.Invalid, "a field's name is empty or is not text, so no column can have it; list the rule's columns")
		}
		if !slices.ContainsFunc(s.table.Columns, func(stored Column) bool { return stored.Name == c.Name }) {
			added++
		}
	}
	if added > 0 && len(s.table.Columns)+added > mostColumns {
		return model.Refuse(model.Invalid, "messages may not give %v more than %v columns; add them by hand, or list the rule's columns", s.table.Name, mostColumns)
	}
	if !s.isReady {
		if growth.Key, err = b.checkNeeded(s, wanted); err != nil {
			return err
		}
	}
	return growth
}

// checkNeeded fails the message if the rule would still not be ready after a growth. It returns the names of the key's columns.
func (b *Batch) checkNeeded(s *shape, wanted []WantedColumn) (key []string, err error) {
	grown := Table{Columns: slices.Clone(s.table.Columns)}
	for _, c := range wanted {
		grown.Columns = append(grown.Columns, Column{Name: c.Name, Quoted: quoteName(c.Name), NameBytes: len(c.Name)})
	}
	if len(wanted) == 0 {
		return nil, model.Refuse(model.Invalid, "the message has no value from which to make a column of %v", s.table.Name)
	}
	names := s.key
	if len(names) == 0 && b.in.event != nil && s.table.IsAbsent && !s.keepsLog() {
		if names, err = b.newPrimaryKey(s); err != nil {
			return nil, err
		}
	}
	for i, name := range slices.Concat(names, s.needed) {
		c, err := grown.column(name)
		if err != nil {
			return nil, model.Refuse(model.Invalid, "the message has no value from which to make the column %v of %v", name, s.table.Name)
		}
		if i < len(names) {
			key = append(key, c.Name)
		}
	}
	return key, nil
}

// keepsLog reports whether a table that is yet to be made will store $op, and so have a row for each event.
func (s *shape) keepsLog() bool {
	return slices.ContainsFunc(s.awaited, func(c awaitedColumn) bool { return c.selector.text == "$op" })
}

// newPrimaryKey lists the fields of an event's Kafka key. Only an event with no key at all may give a table none.
func (b *Batch) newPrimaryKey(s *shape) ([]string, error) {
	names, err := b.kafkaKeyFields()
	if err != nil || len(names) > 0 || len(b.message.Key) == 0 {
		return names, err
	}
	if key, _ := b.reader.Key(b.message); key.Form == envelope.KeyJSON && key.Value.IsNull() {
		return nil, nil
	}
	return nil, model.Refuse(model.Invalid, "the Kafka key has no fields from which to make the primary key of %v; give the rule a key, or set the connector's key.converter to JSON, Avro or Protobuf", s.table.Name)
}

func (b *Batch) awaitedColumns(s *shape, schema *envelope.Schema) (wanted []WantedColumn, _ error) {
	propertyTypes := map[string]string{"$partition": "integer", "$offset": "bigint", "$index": "integer", "$timestamp": "timestamptz"}
	for i := range s.awaited {
		c := &s.awaited[i]
		columnType := "text"
		switch {
		case propertyTypes[c.selector.text] != "":
			columnType = propertyTypes[c.selector.text]
		case c.selector.path != nil && !c.isText:
			found, err := b.find(&c.selector, &b.object)
			if err != nil {
				return nil, err
			}
			columnType = ""
			if len(found) > 0 {
				columnType = TypeOfValue(found[0].Value)
			}
			if field := schemaAt(schema, &c.selector); field != nil {
				columnType = field.SQLType
			}
		}
		if columnType != "" {
			wanted = append(wanted, WantedColumn{Name: c.name, Type: columnType})
		}
	}
	return wanted, nil
}

func schemaAt(schema *envelope.Schema, s *selector) *envelope.Schema {
	if s.scope != inObject {
		return nil
	}
	for _, name := range s.path {
		schema = schema.Field([]byte(name), 0)
	}
	return schema
}

// appendRest compares the fields that match columns by name. A schema is compared once for a batch, and values every time.
func (b *Batch) appendRest(wanted []WantedColumn, r *rule, schema *envelope.Schema) []WantedColumn {
	fields := b.object.CachedFields()
	if schema != nil && b.comparedSchemas[r] != schema {
		before := len(wanted)
		for _, field := range schema.Fields {
			wanted = b.appendField(wanted, r, []byte(field.Name), r.columnOf(field.Name), func(*Column) string { return field.SQLType })
		}
		if len(wanted) > before {
			return wanted
		}
		if b.comparedSchemas == nil {
			b.comparedSchemas = map[*rule]*envelope.Schema{}
		}
		b.comparedSchemas[r] = schema
	}
	for place, field := range fields {
		wanted = b.appendField(wanted, r, field.Name, b.columnFor(r.Target, place, field.Name), func(c *Column) string {
			if c == nil {
				return TypeOfValue(field.Value)
			}
			if c.Base.Name == "time" && isBeyondDay(field.JSON) && b.in.event != nil {
				return "interval"
			}
			return typeToHold(c, field.Value)
		})
	}
	return wanted
}

// appendField adds what one field wants. typeFor is given the field's column, or nil if it has none.
func (b *Batch) appendField(wanted []WantedColumn, r *rule, field []byte, column int, typeFor func(*Column) string) []WantedColumn {
	s := r.shape
	var c *Column
	if column >= 0 {
		c = &r.Columns[column].Column
	}
	// Of the fields id and _id, only one can have the column id.
	if c != nil && c.Name != string(field) {
		_, isAnothers := payload.Last(b.object.CachedFields(), c.Name)
		if isAnothers || b.in.event != nil && slices.Contains(b.in.event.Unchanged, c.Name) {
			c = nil
		}
	}
	if c != nil {
		return appendWider(wanted, c, typeFor(c))
	}
	name := string(bytes.TrimPrefix(field, []byte("@")))
	isKnown := slices.Contains(s.taken, string(field)) || slices.Contains(s.table.Generated, name) ||
		slices.ContainsFunc(wanted, func(other WantedColumn) bool { return other.Name == name }) ||
		slices.ContainsFunc(s.awaited, func(other awaitedColumn) bool { return other.name == name }) ||
		slices.ContainsFunc(s.table.Columns, func(other Column) bool { return other.Name == name })
	if columnType := typeFor(nil); columnType != "" && !isKnown {
		wanted = append(wanted, WantedColumn{Name: name, Type: columnType})
	}
	return wanted
}

// appendListed widens the listed columns that take their fields as they are.
func (b *Batch) appendListed(wanted []WantedColumn, r *rule) []WantedColumn {
	for i := range r.Columns {
		c := &r.Columns[i]
		if c.selector.path == nil || c.IsComputed() || c.converter.values != nil {
			continue
		}
		// What is wrong with the path is reported when the column is filled.
		if found, _ := b.find(&c.selector, &b.object); len(found) == 1 {
			wanted = appendWider(wanted, &c.Column, typeToHold(&c.Column, found[0].Value))
		}
	}
	return wanted
}

func appendWider(wanted []WantedColumn, c *Column, columnType string) []WantedColumn {
	if columnType == "" || columnType == c.Type {
		return wanted
	}
	if wider := Widened(c.Type, columnType); wider != c.Type {
		return append(wanted, WantedColumn{Name: c.Name, Type: wider})
	}
	return wanted
}

// TypeOfValue is a generous type for a new column that must hold a value. It is empty for null.
func TypeOfValue(written payload.Value) string {
	value := written.Plain()
	switch {
	case value.IsNull():
		return ""
	case value.IsRecord() || value.IsArray():
		return "jsonb"
	case value.XML == nil && written.IsRecord() && hasField(written.Fields(), []byte("$date")):
		return "timestamptz"
	case value.XML != nil || value.JSON.IsString():
		return "text"
	case value.JSON[0] == 't' || value.JSON[0] == 'f':
		return "boolean"
	}
	return Widened("bigint", typeOfNumber(value.JSON))
}

// typeToHold returns a type of the column's own family that holds a value, or is empty if the column surely does.
func typeToHold(c *Column, written payload.Value) string {
	// Most values are short enough to fit at a glance.
	fits := func(wholeDigits, scale int) bool {
		whole, fraction, _ := bytes.Cut(written.JSON, []byte("."))
		return written.XML == nil && len(whole) <= wholeDigits && len(fraction) <= scale && isDigits(whole, false) && isDigits(fraction, false)
	}
	modifier := int(c.Base.Modifier) - ModifierBias
	switch c.Base.Name {
	case "int2", "int4", "int8":
		if fits(safeDigits(c.Base.Name), 0) {
			return ""
		}
	case "numeric":
		precision := modifier >> 16
		scale := modifier & 0x7ff
		if modifier < 0 || fits(precision-scale, scale) {
			return ""
		}
	case "varchar":
		if modifier < 0 || written.XML == nil && written.JSON.IsString() && len(written.JSON) <= modifier {
			return ""
		}
	default:
		return ""
	}
	value := written.Plain()
	text, err := value.Text()
	switch {
	case err != nil || value.IsNull():
		return ""
	case c.Base.Name == "varchar":
		return typeOfString(utf8.RuneCount(text), c.Base.Modifier)
	}
	if c.Base.Name == "numeric" {
		return limitedNumeric(bytes.TrimSpace(text))
	}
	return typeOfNumber(bytes.TrimSpace(text))
}

// safeDigits is how many digits a type of integer is sure to hold.
func safeDigits(integer string) int {
	switch integer {
	case "int2":
		return 4
	case "int4":
		return 9
	}
	return 18
}
