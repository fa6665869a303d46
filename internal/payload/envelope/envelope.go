// Package envelope turns documents into changes. An envelope is the convention by which a sender says which objects a
// message carries and what has happened to each. These are recognised by their form, with no setting:
//
//   - plain JSON: an object, or an array of objects;
//   - plain XML: the root element, or its children if the root is only a list;
//   - 1C: EnterpriseData messages, pairs of #type and #value, and deletion objects (onec.go);
//   - a tombstone: a message with a key and no body (key.go).
//
// These two must be asked for. Their schemas are read by schema.go, and their logical types by logical.go and times.go:
//
//   - Kafka Connect's wrapper of a schema and a payload (connect.go);
//   - Debezium's change events (debezium.go).
//
// The package knows nothing of rules or tables. Another envelope gets a file of its own, a field of Reader that
// selects it, and a branch in Reader.Changes. What it must tell the rules goes into Change.
package envelope

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/guard"
)

// Object is one thing that a message carries.
type Object struct {
	// Type is the XML element's name, or the #type without its prefix. Plain JSON has none.
	Type string
	// Record is the full name of the Avro or Protobuf record that the object is, or empty.
	Record string
	// Schema is nil unless the envelope or the registry gives one.
	Schema *Schema
	payload.Value
	// Fields last only while the object is being visited.
	Fields []payload.Field
}

// Node returns the place where the object's paths start.
func (o *Object) Node() payload.Node { return payload.NewNode(o.Value, o.Fields) }

// Operation says what has happened to an object.
type Operation int

const (
	// Put gives an object's new state.
	Put Operation = iota
	// Delete names an object that is gone, by its type and key.
	Delete
	// Tombstone says that whatever has the message's Kafka key is gone, of any type.
	Tombstone
	// Remove gives an object that is gone, with its key at least.
	Remove
	// Truncate says that all objects are gone.
	Truncate
	// Nothing is a message that is meant to change nothing.
	Nothing
)

// Change is one thing that a message asks for.
type Change struct {
	Operation Operation
	// Object is the new state for a Put. For a Delete it is the notice of deletion, which a rule may store like any object.
	Object Object
	// DeletedType and DeletedKey name what a Delete removes. The type is spelt as DeletedTypes gives it.
	DeletedType string
	DeletedKey  payload.Value
	// Key is a Tombstone's Kafka key.
	Key Key
	// Event is nil unless the envelope is Debezium's.
	Event *Event
}

// Reader finds the changes in the messages of one topic. It reuses its memory from one message to the next,
// so each thread needs its own. The zero value takes any format.
type Reader struct {
	// Format is the namespace that an XML body must have. One that ends in / is a prefix, and an empty one takes any.
	Format string
	// Types are the types of object that the caller wants. An XML root of another type that has a child of one of
	// these is taken for a list of objects. Without any, the root is the object.
	Types []string
	// Encoding is the topic's. It applies to a tombstone's key that is not text in UTF-8.
	Encoding payload.Encoding
	Envelope model.Envelope

	parser payload.Parser
	// The rest is the working memory of the envelopes that have a schema.
	schemas, keySchemas    schemaCache
	registered             registrySchemas
	outerFields, rowFields []payload.Field
	event                  Event
}

// Changes visits a message's changes in order, until visit fails. A body may turn out to be malformed after
// some have been visited, so the caller must be able to take them back.
func (r *Reader) Changes(m payload.Message, visit func(Change) error) (err error) {
	defer guard.Recover(&err)
	switch {
	case r.Envelope == model.EnvelopeDebezium:
		return r.debeziumChanges(m, visit)
	case m.IsTombstone():
		return r.tombstone(m, visit)
	case r.Envelope == model.EnvelopeConnect:
		return r.connectChanges(m, visit)
	}
	schema, err := r.registrySchema(m.Schema)
	if err != nil {
		return err
	}
	return r.Objects(m.Text, func(object Object) error {
		object.Record = m.RecordName
		object.Schema = schema
		if deletedType, key, ok := readDeletion(&object); ok {
			return visit(Change{Operation: Delete, Object: object, DeletedType: deletedType, DeletedKey: key})
		}
		return visit(Change{Operation: Put, Object: object})
	})
}

func (r *Reader) tombstone(m payload.Message, visit func(Change) error) error {
	key, err := r.Key(m)
	if err != nil {
		return err
	}
	return visit(Change{Operation: Tombstone, Key: key})
}

// Key reads a message's key.
func (r *Reader) Key(m payload.Message) (Key, error) {
	key := r.readKey(m.Key)
	err := r.rewriteKey(m, &key)
	return key, err
}

// Objects visits the objects of a body, notices of deletion among them, until visit fails.
func (r *Reader) Objects(text []byte, visit func(Object) error) (err error) {
	defer guard.Recover(&err)
	if payload.IsXML(text) {
		return r.xmlObjects(text, visit)
	}
	return r.parser.JSONObjects(text, func(value payload.Value, fields []payload.Field) error {
		return r.unwrapPair(Object{Value: value, Fields: fields}, visit)
	})
}

// Finds reports whether the search matches any object of a body. It looks as far as the body can be parsed.
func (r *Reader) Finds(search *payload.Search, text []byte) bool {
	if !search.MayBeIn(text) {
		return false
	}
	found := false
	_ = r.Objects(text, func(object Object) error {
		found = found || search.In(object.Node())
		return nil
	})
	return found
}

func (r *Reader) xmlObjects(text []byte, visit func(Object) error) error {
	root, err := r.parser.XML(text)
	if err != nil {
		return err
	}
	objects, namespace, isEnterpriseData := enterpriseDataObjects(root)
	if !isEnterpriseData {
		namespace = root.Namespace
		objects = []payload.Field{{Value: payload.Value{XML: root}}}
		if r.isList(root) {
			objects = root.Children()
		}
	}
	for _, object := range objects {
		element := object.XML
		if err := r.checkFormat(cmp.Or(element.Namespace, namespace)); err != nil {
			return err
		}
		if err := visit(Object{Type: element.Name, Value: object.Value, Fields: element.Fields}); err != nil {
			return err
		}
	}
	return nil
}

// isList reports whether the root is only a wrapper around the objects that are wanted.
func (r *Reader) isList(root *payload.Element) bool {
	isWanted := func(child payload.Field) bool { return slices.Contains(r.Types, child.XML.Name) }
	return !slices.Contains(r.Types, root.Name) && slices.ContainsFunc(root.Children(), isWanted)
}

func (r *Reader) checkFormat(namespace string) error {
	if r.Format == "" || namespace == r.Format {
		return nil
	}
	if strings.HasSuffix(r.Format, "/") && strings.HasPrefix(namespace, r.Format) {
		return nil
	}
	given := model.Verbatim(namespace)
	if namespace == "" {
		given = model.Say("not given")
	}
	return model.Refuse(model.Invalid, "the body's format is %v, and the topic expects %v; change the topic's format, or end it with / to take any version",
		given, r.Format)
}
