package payload

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"

	"tidemark/internal/model"
	"tidemark/internal/payload/guard"

	"github.com/go-faster/jx"
)

// Element is an XML element or attribute. Prefixes are dropped, so they never matter.
type Element struct {
	Name      string
	Namespace string
	Parent    *Element
	Fields    []Field
	// Text is the content unless the element is Nested, that is, holds other elements. Markup is all of it as written.
	Text, Markup []byte
	Nested, Null bool
}

// parseXML reads text that is already UTF-8, whatever it declares. It expands no entity of a DTD.
func parseXML(text []byte) (_ *Element, err error) {
	defer guard.Recover(&err)
	if hasTooManyValues(text) {
		return nil, ErrTooManyValues
	}
	decoder := newXMLDecoder(text)
	var (
		root, open *Element
		starts     []int64
	)
	for {
		before := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && root != nil {
			return root, nil
		} else if err != nil {
			return nil, model.Refuse(model.Invalid, "the body is not XML: %v", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			switch {
			case open == nil && root != nil:
				return nil, errMoreXML
			case len(starts) == MaxDepth:
				return nil, errTooDeep
			}
			open = newElement(token, open)
			starts = append(starts, before)
			root = cmp.Or(root, open)
		case xml.EndElement:
			open.Markup = text[starts[len(starts)-1]:decoder.InputOffset()]
			open = open.Parent
			starts = starts[:len(starts)-1]
		case xml.CharData:
			if open == nil && len(bytes.TrimSpace(token)) > 0 {
				return nil, errMoreXML
			} else if open != nil && !open.Nested {
				open.Text = append(open.Text, token...)
			}
		}
	}
}

func newXMLDecoder(text []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return decoder
}

// mostUncounted is the longest text that cannot hold too many values.
const mostUncounted = len("<a>") * MaxValues

// hasTooManyValues counts before anything is built, so that a refusal takes little memory.
func hasTooManyValues(text []byte) bool {
	if len(text) <= mostUncounted {
		return false
	}
	// The decoder gathers all of a tag's attributes before they can be counted.
	if mayHaveAttributes(text) > MaxValues {
		return true
	}
	for decoder, values := newXMLDecoder(text), 0; values <= MaxValues; {
		token, err := decoder.RawToken()
		if err != nil {
			return false
		} else if start, ok := token.(xml.StartElement); ok {
			values += 1 + len(start.Attr)
		}
	}
	return true
}

// mayHaveAttributes counts the equals signs that a quote follows.
func mayHaveAttributes(text []byte) (count int) {
	for part := range bytes.SplitSeq(text, []byte("=")) {
		if rest := trimmed(part); len(rest) > 0 && (rest[0] == '"' || rest[0] == '\'') {
			count++
		}
	}
	return count
}

var errMoreXML = model.Refuse(model.Invalid, "the body is not XML: there is more outside its root element")

func newElement(start xml.StartElement, parent *Element) *Element {
	e := &Element{Name: start.Name.Local, Namespace: start.Name.Space, Parent: parent, Text: []byte{}}
	if parent != nil {
		parent.Nested = true
		parent.Text = nil
		parent.Fields = append(parent.Fields, Field{[]byte(e.Name), Value{XML: e}})
	}
	for _, attribute := range start.Attr {
		switch name := attribute.Name; {
		case name.Space == "xmlns" || name.Local == "xmlns":
		case name.Local == "nil" && name.Space != "":
			e.Null = attribute.Value == "true" || attribute.Value == "1"
		default:
			value := &Element{Name: "@" + name.Local, Parent: e, Text: []byte(attribute.Value)}
			e.Fields = append(e.Fields, Field{[]byte(value.Name), Value{XML: value}})
		}
	}
	return e
}

// Children lists the elements within, without the attributes.
func (e *Element) Children() []Field {
	first := 0
	for first < len(e.Fields) && e.Fields[first].Name[0] == '@' {
		first++
	}
	return e.Fields[first:]
}

// JSON renders the element for a json column: text as strings, and a repeated element as an array.
func (e *Element) JSON() JSON {
	var encoder jx.Encoder
	e.encode(&encoder)
	return encoder.Bytes()
}

func (e *Element) encode(encoder *jx.Encoder) {
	if e.Null {
		encoder.Null()
		return
	} else if !e.Nested {
		encoder.ByteStr(e.Text)
		return
	}
	var names []string
	byName := map[string][]*Element{}
	for _, field := range e.Fields {
		if name := field.XML.Name; byName[name] == nil {
			names = append(names, name)
		}
		byName[field.XML.Name] = append(byName[field.XML.Name], field.XML)
	}
	encoder.ObjStart()
	for _, name := range names {
		encoder.FieldStart(name)
		if len(byName[name]) == 1 {
			byName[name][0].encode(encoder)
			continue
		}
		encoder.ArrStart()
		for _, repeated := range byName[name] {
			repeated.encode(encoder)
		}
		encoder.ArrEnd()
	}
	encoder.ObjEnd()
}
