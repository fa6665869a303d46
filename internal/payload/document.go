package payload

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-faster/jx"

	"tidemark/internal/model"
)

// The limits of what is processed. Values are XML's elements and attributes, a JSON object's fields, or a message's cells.
const (
	MaxDepth  = 256
	MaxValues = 2_000_000
)

var errTooDeep = model.Refuse(model.Invalid, "the body is nested deeper than the limit of %v levels", MaxDepth)

// ErrTooManyValues bounds the memory that one message can take.
var ErrTooManyValues = model.Refuse(model.Invalid, "the body holds more than the limit of %v values; send it as several messages", MaxValues)

// IsXML reports whether text begins as XML does.
func IsXML(text []byte) bool { return bytes.HasPrefix(trimmed(text), []byte("<")) }

// Parser reads text as JSON or XML. It reuses its memory from one document to the next, so each thread needs its own.
// The zero value is ready to use.
type Parser struct {
	decoder jx.Decoder
	quick   quickXML
	fields  []Field
	// refusal is why reading stopped, when the JSON itself is sound. It is kept here because jx wraps the errors that pass through it.
	refusal error
}

// XML returns a document's root element.
func (p *Parser) XML(text []byte) (*Element, error) {
	text = trimmed(text)
	if len(text) <= mostUncounted {
		if root := p.quick.parse(text); root != nil {
			return root, nil
		}
	}
	return parseXML(text)
}

// ObjectVisitor is given a JSON object and its fields. The slice is reused for the next object.
type ObjectVisitor func(object Value, fields []Field) error

// JSONObjects visits a document that is an object, or each object of one that is an array, until visit fails.
// It visits as it reads, so it may find a syntax error after some objects have been visited.
func (p *Parser) JSONObjects(text []byte, visit ObjectVisitor) error {
	if tooDeep(text) {
		return errTooDeep
	}
	if fields, ok := quickFields(p.fields[:0], text); ok {
		p.fields = fields
		return visit(Value{JSON: trimmed(text)}, fields)
	}
	p.refusal = nil
	p.decoder.ResetBytes(text)
	if err := p.readObjects(&p.decoder, text, visit); err != nil {
		return p.explain(err)
	}
	if p.decoder.Skip() != io.EOF { //nolint:errorlint // A wrapped EOF is a value cut short.
		return model.Refuse(model.Invalid, "the body is not JSON: more follows the first value")
	}
	return nil
}

// ObjectsIn is JSONObjects for a part of the document that is being visited. It overwrites the fields that the visitor was given.
func (p *Parser) ObjectsIn(part JSON, visit ObjectVisitor) error {
	p.refusal = nil
	if err := p.readObjects(jx.DecodeBytes(part), part, visit); err != nil {
		return p.explain(err)
	}
	return nil
}

// explain words an error of readObjects.
func (p *Parser) explain(err error) error {
	switch {
	case p.refusal != nil:
		return p.refusal
	case errors.Is(err, ErrTooManyValues):
		return ErrTooManyValues
	}
	return model.Refuse(model.Invalid, "the body is not JSON: %v", innermost(err))
}

// readObjects reads the decoder's next value, which is written as text.
func (p *Parser) readObjects(d *jx.Decoder, text []byte, visit ObjectVisitor) error {
	switch d.Next() {
	case jx.Array:
		return d.Arr(func(d *jx.Decoder) error {
			item, err := d.Raw()
			if err != nil {
				return err
			}
			return p.readObjects(jx.DecodeBytes(item), item, visit)
		})
	case jx.Object:
		if hasTooManyFields(text) {
			return ErrTooManyValues
		}
		var err error
		if p.fields, err = appendFields(p.fields[:0], d); err != nil {
			return err
		}
		p.refusal = visit(Value{JSON: trimmed(text)}, p.fields)
		return p.refusal
	default:
		if err := d.Skip(); err != nil {
			return err
		}
		p.refusal = model.Refuse(model.Invalid, "the body is JSON, but not an object or an array of objects")
		return p.refusal
	}
}
