package convert

import (
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// chooseKey sets a table's key, or leaves it nil. Only Debezium's Kafka key and 1C's reference are known to name a
// row. Any other choice is a guess, and a wrong one would put different objects in one row. It reports whether the
// Kafka key has the same value.
func (p *proposer) chooseKey(t *proposedTable, g *sample) (isKafkaKey bool) {
	isNoKey := func(text string) bool {
		return text == "" || !p.Conventions.KeepsEmptyValues() && (text == emptyDate || text == emptyReference)
	}
	var candidates []proposedColumn
	for _, c := range t.columns {
		if c.field != "" && len(c.texts) == len(g.nodes) && !slices.ContainsFunc(c.texts, isNoKey) {
			candidates = append(candidates, c)
		}
	}
	fromKafkaKey := kafkaKeyColumns(candidates, g)
	reference := slices.IndexFunc(candidates, func(c proposedColumn) bool { return envelope.IsOwnReference(c.field) && c.sqlType == "uuid" })
	named := namedLikeKey(candidates, t.item)
	if named == nil {
		named = leadingID(t, candidates, fromKafkaKey)
	}
	recorder := recorderKey(t, candidates)
	document := documentKey(candidates)
	// Where tombstones delete by the Kafka key, it names an object. Elsewhere it may only choose the partition, as a
	// customer's does for orders, so a field named id goes before it.
	keyNamesObject := p.hasTombstones && g.hasOwnKeys()
	isNamed := func(c proposedColumn) bool { return c.Column == named[0].Column }
	switch {
	case p.isMirror() && fromKafkaKey != nil:
		t.setKey(fromKafkaKey)
		return true
	case reference >= 0 && g.objectType != "":
		t.setKey(candidates[reference : reference+1])
	case fromKafkaKey != nil && (keyNamesObject || named == nil || slices.ContainsFunc(fromKafkaKey, isNamed)):
		p.guessKey(t, fromKafkaKey, model.Say("since the Kafka key has the same value"))
		return true
	case keyNamesObject && !p.isMirror():
		t.key = []string{t.add(proposedColumn{ColumnRule: model.ColumnRule{Column: "kafka_key", Path: "$key"}, sqlType: "text"})}
		p.guess(model.Say("the key of %v is taken to be the Kafka key, since the topic has tombstones", t.name))
		return true
	case named != nil:
		p.guessKey(t, named, model.Say("by its name"))
	case recorder != nil:
		p.guessKey(t, recorder, model.Say("since a record set replaces all the records of its recorder"))
	case document != nil:
		p.guessKey(t, document, model.Say("since not every document has a reference"))
	default:
		p.guess(model.Say("no key was found for %v, so each object adds a row", t.name))
	}
	return false
}

// addRecorder gives a column to the recorder of a record set as the platform's serializer writes it: the only item of
// the list Filter, which then needs no section.
func (p *proposer) addRecorder(t *proposedTable, g *sample) {
	i := slices.IndexFunc(t.lists, func(list proposedList) bool { return strings.HasPrefix(list.path+"/", "Filter/") })
	if i < 0 || !strings.Contains(g.objectType, "RecordSet") || len(t.lists[i].items) != len(g.nodes) {
		return
	}
	var recorders []payload.Value
	for _, item := range t.lists[i].items {
		name, hasName := payload.Last(item.Fields(), "Name")
		value, hasValue := payload.Last(item.Fields(), "Value")
		if !hasName || !hasValue {
			return
		}
		if text, _ := name.Plain().Text(); !isRecorderName(string(text)) { // What is not text is no such name.
			return
		}
		recorders = append(recorders, value.Plain())
	}
	t.add(p.columnFor(t, "recorder", t.lists[i].path+"/Value", recorders, nil))
	t.lists = slices.Delete(t.lists, i, i+1)
}

func isRecorderName(name string) bool {
	return slices.Contains([]string{"регистратор", "recorder"}, foldName(name))
}

// recorderKey returns the recorder of a 1C record set, or nil if the objects are not such sets. A single record also
// names its recorder, but has no list.
func recorderKey(t *proposedTable, candidates []proposedColumn) []proposedColumn {
	i := slices.IndexFunc(candidates, func(c proposedColumn) bool {
		return (isRecorderName(c.Column) || isRecorderName(lastName(c.field))) && c.sqlType == "uuid"
	})
	if i < 0 || len(t.lists) == 0 {
		return nil
	}
	return candidates[i : i+1]
}

// leadingID returns the object's first field if it is named like paymentId and tells apart samples that share a Kafka
// key. That key is then likely to be another object's, such as the payer's, and would leave one payment for each.
func leadingID(t *proposedTable, candidates, fromKafkaKey []proposedColumn) []proposedColumn {
	if fromKafkaKey == nil || candidates[0].Column != t.columns[0].Column || strings.Contains(candidates[0].field, "/") {
		return nil
	}
	first := candidates[:1]
	// A value that comes under several Kafka keys, as that of statusId would, names no object.
	isShared := countDistinct(slices.Concat(first, fromKafkaKey)) > countDistinct(first)
	if !strings.HasSuffix(first[0].Column, "_id") || isShared || countDistinct(first) == countDistinct(fromKafkaKey) {
		return nil
	}
	return first
}

// documentKey returns the key properties by which EnterpriseData finds a document that has no reference, or nil.
func documentKey(candidates []proposedColumn) (key []proposedColumn) {
	for _, path := range []string{"Номер", "Дата", "Организация/ИНН"} {
		i := slices.IndexFunc(candidates, func(c proposedColumn) bool { return c.field == "КлючевыеСвойства/"+path })
		if i < 0 {
			break
		}
		key = append(key, candidates[i])
	}
	if len(key) < 2 {
		return nil
	}
	return key
}

func (t *proposedTable) setKey(columns []proposedColumn) {
	for _, c := range columns {
		t.key = append(t.key, c.Column)
	}
}

// guessKey sets the key, and says how many of the samples it would merge.
func (p *proposer) guessKey(t *proposedTable, key []proposedColumn, why model.Phrase) {
	t.setKey(key)
	p.guess(model.Say("the key of %v is taken to be (%v), %v; distinct values in the samples: %v of %v",
		t.name, strings.Join(t.key, ", "), why, countDistinct(key), len(key[0].texts)))
}

// countDistinct returns how many rows the samples would give under a key.
func countDistinct(key []proposedColumn) int {
	distinct := map[string]bool{}
	for i := range key[0].texts {
		var parts []string
		for _, c := range key {
			parts = append(parts, c.texts[i])
		}
		distinct[strings.Join(parts, "\x00")] = true
	}
	return len(distinct)
}

// namedLikeKey returns the object's own field that is most like a key, or nil. Item is what the object is, such as "order".
func namedLikeKey(candidates []proposedColumn, item string) []proposedColumn {
	for _, name := range []string{"id", "ид", item + "id", "uuid", "guid", "ref", "ссылка", "eventid"} {
		// In a push to a repository, ref is the branch.
		isNamed := func(c proposedColumn) bool {
			return foldName(c.field) == name && (name != "ref" || c.sqlType == "uuid")
		}
		if i := slices.IndexFunc(candidates, isNamed); i >= 0 {
			return candidates[i : i+1]
		}
	}
	return nil
}

// kafkaKeyColumns returns the columns that have the values of the Kafka key in every sample, or nil.
func kafkaKeyColumns(candidates []proposedColumn, g *sample) (key []proposedColumn) {
	if !g.hasOwnKeys() {
		return nil
	}
	// A key that is a plain value has one part, with no name.
	var names []string
	parts := map[string][]string{}
	note := func(name string, text []byte) {
		if parts[name] == nil {
			names = append(names, name)
		}
		parts[name] = append(parts[name], string(text))
	}
	for _, k := range g.keys {
		switch {
		case k.Form != envelope.KeyJSON:
			note("", k.Text)
		case !k.Value.IsRecord():
			text, _ := k.Value.Text() // What is not text equals no field.
			note("", text)
		default:
			for _, field := range k.Value.Fields() {
				text, _ := field.Plain().Text() // Likewise.
				note(string(field.Name), text)
			}
		}
	}
	for _, name := range slices.DeleteFunc(names, namesSourceTable) {
		i := slices.IndexFunc(candidates, func(c proposedColumn) bool { return c.field == name && slices.Equal(c.texts, parts[name]) })
		if i < 0 {
			i = slices.IndexFunc(candidates, func(c proposedColumn) bool { return slices.Equal(c.texts, parts[name]) })
		}
		if i < 0 || slices.ContainsFunc(key, func(c proposedColumn) bool { return c.Column == candidates[i].Column }) {
			return nil
		}
		key = append(key, candidates[i])
	}
	return key
}
