package convert

import (
	"bytes"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

var (
	errNoKafkaKey      = model.Refuse(model.Invalid, "the tombstone has no key, so it names no row")
	errNotFromKafkaKey = model.Refuse(model.Invalid, "the rule's key does not come from the object, so a Kafka key cannot name its row; set on_tombstone: ignore")
	errUnknownKeyForm  = model.Refuse(model.Invalid,
		"the Kafka key is in a form that cannot be mapped to this column; send a plain value or a JSON object, fill the column from $key, or set on_tombstone: ignore")
)

func (c *TargetColumn) isFromHeader() bool { return strings.HasPrefix(c.selector.text, headerPrefix) }

// isFromContext reports whether the column is a constant, or a part of the message that a tombstone has just as a put does.
func (c *TargetColumn) isFromContext() bool {
	isConstant := c.selector.text == "" && c.fallback != nil
	return isConstant || c.isFromHeader() || c.selector.text == "$topic" || c.selector.text == "$partition"
}

// ownKeyParts counts the key's columns that tell one object from another in the same context.
func (t *Target) ownKeyParts() int {
	parts := 0
	for _, i := range t.Key {
		if !t.Columns[i].isFromContext() {
			parts++
		}
	}
	return parts
}

// keyPaths lists where the key's values are, sorted. It leaves out the context, unless the key has nothing else.
func (t *Target) keyPaths() []string {
	var paths []string
	for _, i := range t.Key {
		c := &t.Columns[i]
		switch {
		case c.isFromContext() && t.ownKeyParts() > 0:
		case c.selector.text == "":
			paths = append(paths, c.Name)
		default:
			paths = append(paths, strings.TrimPrefix(strings.TrimPrefix(c.selector.text, "./"), "$key/"))
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(foldName(a), foldName(b)) })
	return paths
}

// mayTakeKafkaKey is false for a column such as one filled from $offset, where the Kafka key 7 would delete an unrelated row.
func (r *rule) mayTakeKafkaKey(c *TargetColumn) bool {
	isFromObject := c.selector.property == nil && !c.isFromContext() && c.selector.scope != inSource
	return isFromObject || c.selector.text == "$key" || c.isFromHeader() || r.onTombstone == model.TombstoneDeletes
}

// tombstoneValue returns what a tombstone says of one column of a rule's key. It never guesses: a key that cannot be
// mapped would delete nothing, or another row, and the message would pass for processed.
func (b *Batch) tombstoneValue(r *rule, c *TargetColumn, key *envelope.Key) ([]byte, error) {
	// A put has stored these very bytes, quotes and all.
	if c.selector.text == "$key" {
		return c.converter.fromProperty(b.in.Key)
	}
	ownParts := r.ownKeyParts()
	if c.isFromHeader() || c.isFromContext() && ownParts > 0 {
		if value, ok := b.contextValue(c); ok {
			return c.converter.fromProperty(value)
		}
	}
	isWholeKey := len(r.Key) == 1 || ownParts == 1 && !c.isFromContext()
	if value, ok := c.fieldOfKey(key, isWholeKey); ok {
		return c.fromKeyValue(value)
	}
	_, isMapped := c.converter.values[string(key.Text)]
	switch {
	case !r.mayTakeKafkaKey(c):
		return nil, errNotFromKafkaKey
	case !isWholeKey:
		return nil, model.Refuse(model.Invalid, "for a key of several columns, the Kafka key must be a JSON object with a field for each")
	case key.Form == envelope.KeyJSON && key.Value.Plain().IsRecord() && !c.takesStructure():
		return nil, model.Refuse(model.Invalid,
			"the Kafka key has no field for this column; name the field like the column or its path, or set on_tombstone: ignore")
	case key.Form == envelope.KeyJSON:
		return c.fromKeyValue(key.Value)
	case c.converter.kind == kindBytes:
		return c.converter.fromProperty(b.in.Key)
	case key.Form == envelope.KeyBinary:
		return nil, model.Refuse(model.Invalid, "the Kafka key is not text; send it as text, set the topic's encoding, or set on_tombstone: ignore")
	case key.Form == envelope.KeyUnknown && !c.takesStructure() && !isMapped:
		return nil, errUnknownKeyForm
	case c.converter.kind != kindText && len(bytes.TrimSpace(key.Text)) > 0:
		return c.converter.fromProperty(bytes.TrimSpace(key.Text))
	}
	return c.converter.fromProperty(key.Text)
}

// contextValue returns the part of the message that fills the column, or else the rule's default.
func (b *Batch) contextValue(c *TargetColumn) ([]byte, bool) {
	if c.selector.property != nil {
		if value, present := c.selector.property(&b.in); present {
			return value, true
		}
	}
	if c.fallback == nil {
		return nil, false
	}
	return []byte(*c.fallback), true
}

// takesStructure reports whether an object or an array can be one value of the column.
func (c *TargetColumn) takesStructure() bool {
	return slices.Contains([]kind{kindJSON, kindArray, kindComposite, kindPairs}, c.converter.kind)
}

func (c *TargetColumn) fromKeyValue(value payload.Value) ([]byte, error) {
	switch plain := value.Plain(); {
	case plain.IsNull():
		return nil, errNoKafkaKey
	case (plain.IsRecord() || plain.IsArray()) && !c.takesStructure():
		return nil, errUnknownKeyForm
	}
	return c.converter.fromValue(value)
}

// fieldOfKey finds the column's field in a Kafka key that is a JSON object: at the column's path, or else named like
// the path or the column. If the column is the whole key, the object's only field may be named like the path's last step.
func (c *TargetColumn) fieldOfKey(key *envelope.Key, isWholeKey bool) (payload.Value, bool) {
	if key.Form != envelope.KeyJSON {
		return payload.Value{}, false
	}
	path := c.selector.path
	for _, root := range []payload.Value{key.Value, key.Wrapper} {
		if path == nil || root.JSON == nil || !root.IsRecord() {
			continue
		}
		node := payload.NewNode(root, nil)
		if found := node.Find(path, nil); len(found) == 1 {
			return found[0].Value, true
		}
	}
	fields := key.Value.Fields()
	for _, field := range fields {
		if path != nil && foldName(string(field.Name)) == foldName(c.selector.text) {
			return field.Value, true
		}
	}
	for _, field := range fields {
		if c.matches(string(field.Name)) {
			return field.Value, true
		}
	}
	if isWholeKey && len(fields) == 1 && len(path) > 1 && foldName(string(fields[0].Name)) == foldName(path[len(path)-1]) {
		return fields[0].Value, true
	}
	return payload.Value{}, false
}
