package payload

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// quickXML reads the plain XML that nearly every producer writes, many times faster than encoding/xml, and builds the same tree.
// It gives up on anything else, well formed or not: comments, CDATA, a DTD, numeric references, rare letters in names.
// Its memory is used again for the next document.
type quickXML struct {
	text []byte
	at   int

	elements   []Element
	fields     []Field
	open       []Field
	attributes []attribute
	spaces     []namespace
	names      map[string]*xmlName
	strings    map[string]string
}

type xmlName struct {
	prefix, local string
	// asElement and asAttribute are the name as a Field has it.
	asElement, asAttribute []byte
	marked                 string
}

type attribute struct {
	*xmlName
	value []byte
}

type namespace struct{ prefix, url string }

// mostRemembered bounds the names that are kept from one document to the next.
const mostRemembered = 2000

// parse returns nil if it gives up. The text is valid UTF-8.
func (q *quickXML) parse(text []byte) *Element {
	if q.names == nil || len(q.names)+len(q.strings) > mostRemembered {
		q.names, q.strings = map[string]*xmlName{}, map[string]string{}
	}
	q.text = text
	q.at = 0
	q.elements = q.elements[:0]
	q.fields = q.fields[:0]
	q.open = q.open[:0]
	q.spaces = q.spaces[:0]
	if hasRareCharacters(text) {
		return nil
	}
	if declared := plainDeclaration.FindIndex(text[:min(len(text), 100)]); declared != nil {
		q.at = declared[1]
	}
	q.skipSpace()
	root := q.element(nil, 1)
	q.skipSpace()
	if q.at < len(text) {
		return nil
	}
	return root
}

var plainDeclaration = regexp.MustCompile(`^<\?xml version=["']1\.0["']( encoding="[\w-]+"| encoding='[\w-]+')?( standalone="\w+")? ?\?>`)

// hasRareCharacters finds what XML forbids in text. U+FFFE and U+FFFF share their first bytes with few others.
func hasRareCharacters(text []byte) bool {
	for _, b := range text {
		if b < ' ' && !isSpace(b) {
			return true
		}
	}
	return bytes.Contains(text, []byte("\xef\xbf")) || bytes.Contains(text, []byte("]]>"))
}

func (q *quickXML) skipSpace() {
	for q.at < len(q.text) && isSpace(q.text[q.at]) {
		q.at++
	}
}

func (q *quickXML) skip(expected string) bool {
	found := len(q.text)-q.at >= len(expected) && string(q.text[q.at:q.at+len(expected)]) == expected
	if found {
		q.at += len(expected)
	}
	return found
}

var endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '>': true, '/': true, '=': true}

// name returns nil for one that is not plain.
func (q *quickXML) name() (_ *xmlName, written []byte) {
	from := q.at
	for q.at < len(q.text) && !endsName[q.text[q.at]] {
		q.at++
	}
	written = q.text[from:q.at]
	known := q.names[string(written)]
	if known == nil && plainName.Match(written) && len(q.names) <= mostRemembered {
		prefix, local, prefixed := strings.Cut(string(written), ":")
		if !prefixed {
			prefix, local = "", prefix
		}
		known = &xmlName{prefix, local, []byte(local), []byte("@" + local), "@" + local}
		q.names[string(written)] = known
	}
	return known, written
}

var plainName = regexp.MustCompile(`^([A-Za-z_][\w.-]*:)?[A-Za-zА-яЁё_][\wА-яЁё.-]*$`)

var entities = [...][2]string{{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", `"`}, {"&apos;", "'"}, {"\r\n", "\n"}, {"\r", "\n"}}

// unescaped returns nil for text with any other reference.
func unescaped(text []byte) []byte {
	if bytes.IndexByte(text, '&') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text[:len(text):len(text)]
	}
	plain := make([]byte, 0, len(text))
	for len(text) > 0 {
		if text[0] != '&' && text[0] != '\r' {
			plain, text = append(plain, text[0]), text[1:]
			continue
		}
		i := slices.IndexFunc(entities[:], func(e [2]string) bool { return bytes.HasPrefix(text, []byte(e[0])) })
		if i < 0 {
			return nil
		}
		plain, text = append(plain, entities[i][1]...), text[len(entities[i][0]):]
	}
	return plain
}

// until returns what comes before the next such byte, unescaped, or nil.
func (q *quickXML) until(end byte) []byte {
	length := bytes.IndexByte(q.text[q.at:], end)
	if length < 0 {
		return nil
	}
	q.at += length
	return unescaped(q.text[q.at-length : q.at])
}

// readAttributes also takes in the namespaces that they declare.
func (q *quickXML) readAttributes() bool {
	for q.attributes = q.attributes[:0]; ; {
		q.skipSpace()
		if q.at == len(q.text) || q.text[q.at] == '>' || q.text[q.at] == '/' {
			return true
		}
		name, _ := q.name()
		if name == nil || !q.skip(`="`) && !q.skip(`='`) {
			return false
		}
		value := q.until(q.text[q.at-1])
		if value == nil || bytes.IndexByte(value, '<') >= 0 || len(q.spaces) == MaxDepth {
			return false
		}
		q.at++
		switch {
		case name.prefix == "xmlns" && (len(value) == 0 || string(value) == "xmlns"), name.local == "xmlns" && name.prefix != "":
			return false
		case name.prefix == "xmlns":
			q.spaces = append(q.spaces, namespace{name.local, q.remembered(value)})
		case name.local == "xmlns":
			q.spaces = append(q.spaces, namespace{"", q.remembered(value)})
		default:
			q.attributes = append(q.attributes, attribute{name, value})
		}
	}
}

func (q *quickXML) remembered(text []byte) string {
	known, ok := q.strings[string(text)]
	if !ok {
		known = string(text)
		q.strings[known] = known
	}
	return known
}

func (q *quickXML) namespaceOf(prefix string) string {
	for i := len(q.spaces) - 1; i >= 0; i-- {
		if q.spaces[i].prefix == prefix {
			return q.spaces[i].url
		}
	}
	return prefix
}

// add never moves an element: when the room is used up, later ones go in a new array.
func (q *quickXML) add(e Element) *Element {
	if len(q.elements) == cap(q.elements) {
		q.elements = make([]Element, 0, min(2*cap(q.elements)+64, 1<<14))
	}
	q.elements = append(q.elements, e)
	return &q.elements[len(q.elements)-1]
}

// element reads one with all that it holds, and leaves it as a field on q.open.
func (q *quickXML) element(parent *Element, depth int) *Element {
	start, outerSpaces, firstField := q.at, len(q.spaces), len(q.open)
	if depth > MaxDepth || !q.skip("<") {
		return nil
	}
	name, written := q.name()
	if name == nil || name.prefix == "xml" || name.prefix == "xmlns" || name.local == "xmlns" || !q.readAttributes() {
		return nil
	}
	e := q.add(Element{Name: name.local, Namespace: q.namespaceOf(name.prefix), Parent: parent, Text: []byte{}})
	for _, a := range q.attributes {
		if a.local == "nil" && a.prefix != "" {
			e.Null = string(a.value) == "true" || string(a.value) == "1"
		} else {
			q.open = append(q.open, Field{a.asAttribute, Value{XML: q.add(Element{Name: a.marked, Parent: e, Text: a.value})}})
		}
	}
	if !q.skip("/>") && (!q.skip(">") || !q.content(e, depth) || !q.skip(string(written)) || !q.skip(">")) {
		return nil
	}
	if own := q.open[firstField:]; len(own) > 0 {
		if len(q.fields)+len(own) > cap(q.fields) {
			q.fields = make([]Field, 0, max(min(2*cap(q.fields)+64, 1<<14), len(own)))
		}
		q.fields = append(q.fields, own...)
		e.Fields = slices.Clip(q.fields[len(q.fields)-len(own):])
	}
	e.Markup = q.text[start:q.at]
	q.spaces = q.spaces[:outerSpaces]
	q.open = append(q.open[:firstField], Field{name.asElement, Value{XML: e}})
	return e
}

// content reads up to the name in the element's end tag.
func (q *quickXML) content(e *Element, depth int) bool {
	for {
		text := q.until('<')
		if text == nil {
			return false
		}
		if q.skip("</") {
			if !e.Nested {
				e.Text = text
			}
			return true
		}
		e.Nested = true
		e.Text = nil
		if q.element(e, depth+1) == nil {
			return false
		}
	}
}
