package payload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"tidemark/internal/model"

	"github.com/go-faster/jx"
)

// The limits of what is processed. Values are XML's elements and attributes, a JSON object's fields, or a message's cells.
const (
	MaxDepth  = 256
	MaxValues = 2_000_000
)

var errTooDeep = model.Refuse(model.Invalid, "the body is nested deeper than the limit of %v levels", MaxDepth)

// ErrTooManyValues bounds the memory that one message can take.
var ErrTooManyValues = model.Refuse(model.Invalid, "the body holds more than the limit of %v values; send it as several messages", MaxValues)

// Object is one thing that a message carries.
type Object struct {
	// Type is the XML element's name, or the #type without its prefix. Bare JSON has none.
	Type string
	Value
	// Fields last only while the object is being visited.
	Fields []Field
}

// Deletion returns the type of reference and the key that one of 1C's deletion objects names, and reports whether this is one.
func (o Object) Deletion() (reference string, key Value, ok bool) {
	switch o.Type {
	case "ObjectDeletion":
		if key, ok = Last(o.Fields, "Ref"); ok {
			return TypeOf(key.Fields()), key.Untyped(), true
		}
	case "УдалениеОбъекта":
		for fields := o.Fields; len(fields) > 0; fields = key.Fields() {
			last := fields[len(fields)-1]
			if key = last.Untyped(); !key.IsRecord() {
				return string(last.Name), key, true
			}
		}
	}
	return "", key, false
}

// Scanner reads the objects of bodies, reusing its memory from one to the next.
type Scanner struct {
	// Format is the namespace that an XML body must have. One that ends in / is a prefix, and an empty one takes any.
	Format string
	// Types, if any are given, lets an XML root of another type be a mere list of objects of these.
	Types []string

	decoder jx.Decoder
	quick   quickXML
	fields  []Field
	refusal error
}

// IsXML reports whether text begins as XML does.
func IsXML(text []byte) bool { return bytes.HasPrefix(trimmed(text), []byte("<")) }

// Objects visits what a body carries: one object, an array of them, 1C's typed pairs, or an EnterpriseData message's.
func (s *Scanner) Objects(text []byte, visit func(Object) error) error {
	if IsXML(text) {
		return s.xmlObjects(trimmed(text), visit)
	}
	if tooDeep(text) {
		return errTooDeep
	}
	s.refusal = nil
	var err error
	fields, whole := quickFields(s.fields[:0], text)
	if whole {
		s.fields = fields
		err = s.jsonObject(text, "", visit)
	} else {
		s.decoder.ResetBytes(text)
		err = s.jsonObjects(&s.decoder, text, "", visit)
	}
	switch {
	case s.refusal != nil:
		return s.refusal
	case errors.Is(err, ErrTooManyValues):
		return ErrTooManyValues
	case err != nil:
		return model.Refuse(model.Invalid, "the body is not JSON: %v", innermost(err))
	case !whole && s.decoder.Skip() != io.EOF: //nolint:errorlint // A wrapped EOF is a value cut short.
		return model.Refuse(model.Invalid, "the body is not JSON: more follows the first value")
	}
	return nil
}

// jsonObjects reads the decoder's next value, which is text.
func (s *Scanner) jsonObjects(d *jx.Decoder, text []byte, objectType string, visit func(Object) error) (err error) {
	switch d.Next() {
	case jx.Array:
		return d.Arr(func(d *jx.Decoder) error {
			item, err := d.Raw()
			if err != nil {
				return err
			}
			return s.jsonObjects(jx.DecodeBytes(item), item, "", visit)
		})
	case jx.Object:
	default:
		if err := d.Skip(); err != nil {
			return err
		}
		s.refusal = model.Refuse(model.Invalid, "the body is JSON, but not an object or an array of objects")
		return s.refusal
	}
	if hasTooManyFields(text) {
		return ErrTooManyValues
	}
	if s.fields, err = appendFields(s.fields[:0], d); err != nil {
		return err
	}
	return s.jsonObject(text, objectType, visit)
}

// jsonObject visits the object whose fields have just been read.
func (s *Scanner) jsonObject(text []byte, objectType string, visit func(Object) error) error {
	objectType = cmp.Or(TypeOf(s.fields), objectType)
	if inner, paired := Last(s.fields, "#value"); paired {
		return s.jsonObjects(jx.DecodeBytes(inner.JSON), inner.JSON, objectType, visit)
	}
	s.refusal = visit(Object{objectType, Value{JSON: trimmed(text)}, s.fields})
	return s.refusal
}

func (s *Scanner) readXML(text []byte) (*Element, error) {
	if len(text) <= mostUncounted {
		if root := s.quick.parse(text); root != nil {
			return root, nil
		}
	}
	return parseXML(text)
}

func (s *Scanner) xmlObjects(text []byte, visit func(Object) error) error {
	root, err := s.readXML(text)
	if err != nil {
		return err
	}
	objects, carrier := []Field{{Value: Value{XML: root}}}, root
	_, headed := Last(root.Fields, "Header")
	body, hasBody := Last(root.Fields, "Body")
	switch wanted := func(f Field) bool { return slices.Contains(s.Types, f.XML.Name) }; {
	case root.Name == "Message" && hasBody && (body.XML.Nested || len(bytes.TrimSpace(body.XML.Text)) == 0):
		objects, carrier = body.XML.Children(), body.XML
	case root.Name == "Message" && headed && !hasBody:
		objects = nil
	case !wanted(objects[0]) && slices.ContainsFunc(root.Children(), wanted):
		objects = root.Children()
	}
	for _, object := range objects {
		if err := s.checkFormat(cmp.Or(object.XML.Namespace, carrier.Namespace)); err != nil {
			return err
		}
		if err := visit(Object{object.XML.Name, object.Value, object.XML.Fields}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scanner) checkFormat(namespace string) error {
	if s.Format == "" || namespace == s.Format || strings.HasSuffix(s.Format, "/") && strings.HasPrefix(namespace, s.Format) {
		return nil
	}
	return model.Refuse(model.Invalid, "the body's format is %v, and the topic expects %v; change the topic's format, or end it with / to take any version",
		cmp.Or(namespace, model.Say("not given").Format), s.Format)
}
