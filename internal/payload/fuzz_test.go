package payload

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tidemark/internal/model"
)

// standardTree is a value as encoding/json reads it, with numbers as they were written.
func standardTree(t *testing.T, text []byte) (tree any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil || !json.Valid(text) {
		t.Fatalf("%q is given as JSON, and is not: %v", text, err)
	}
	return tree
}

// ownTree builds the same tree with Fields, Items and Text.
func ownTree(t *testing.T, v Value) any {
	t.Helper()
	switch {
	case v.IsNull():
		return nil
	case v.IsRecord():
		return ownObject(t, v.Fields())
	case v.IsArray():
		items := []any{}
		_ = v.Items(func(item Value) error {
			items = append(items, ownTree(t, item))
			return nil
		})
		return items
	case !v.JSON.IsString():
		return standardTree(t, v.JSON)
	}
	text, err := v.Text()
	if err == nil {
		return string(text)
	}
	// Only a string that has a zero, or that the standard library mends, may be refused.
	mended, _ := standardTree(t, v.JSON).(string)
	if !strings.ContainsAny(mended, "\x00\ufffd") {
		t.Fatalf("%s is refused: %v", v.JSON, err)
	}
	return mended
}

func ownObject(t *testing.T, fields []Field) any {
	t.Helper()
	object := map[string]any{}
	for _, field := range fields {
		object[string(field.Name)] = ownTree(t, field.Value)
	}
	return object
}

// standardObjects lists the objects of a tree, and reports whether it has nothing else.
func standardObjects(tree any) (objects []any, ok bool) {
	items, isArray := tree.([]any)
	if !isArray {
		_, isObject := tree.(map[string]any)
		return []any{tree}, isObject
	}
	for _, item := range items {
		inner, ok := standardObjects(item)
		if !ok {
			return nil, false
		}
		objects = append(objects, inner...)
	}
	return objects, true
}

// stringOrBareNumber matches a JSON string, or one of the words that Python writes for a number.
var stringOrBareNumber = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

func withQuotedNumbers(text []byte) []byte {
	return stringOrBareNumber.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return fmt.Appendf(nil, `"%s"`, match)
	})
}

// standardBody is what JSONObjects promises, done with encoding/json.
func standardBody(t *testing.T, text []byte) (objects []any, ok bool) {
	t.Helper()
	const spaces = " \t\r\n"
	text = bytes.Trim(withQuotedNumbers(text), spaces)
	if json.Valid(text) {
		tree := standardTree(t, text)
		content, isString := tree.(string)
		if isString && !strings.HasPrefix(strings.TrimLeft(content, spaces), `"`) {
			_, err := JSON(text).Text()
			objects, ok = standardBody(t, []byte(content))
			return objects, ok && err == nil
		}
		return standardObjects(tree)
	}
	for {
		var line json.RawMessage
		if json.NewDecoder(bytes.NewReader(text)).Decode(&line) != nil || line[0] != '{' {
			return nil, false
		}
		objects = append(objects, standardTree(t, line))
		after := text[len(line):]
		text = bytes.TrimLeft(after, spaces)
		if len(text) == 0 || !bytes.Contains(after[:len(after)-len(text)], []byte("\n")) {
			return objects, len(text) == 0
		}
	}
}

// FuzzJSON checks that a body is taken exactly when encoding/json takes it, and that every name and value is the same.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":"\ud83d\ude00\n","b":[1e3,{}]}`, `[{"#type":"x:y","#value":{"a":null}}]`, `{"a":"\udc00"}`, `{} x`, `{"a":01}`, `{"a":1.}`, `{"a":1,}`,
		` { "a" : 1.50 , "b":0,"c":true,"d":null,"e":-1} `, `{"a":{"b":1,"c":{"d":"\n"}},"e":{}}`, `{"a":{"b":1,}}`, `{"a":{"b"}}`, `{"a":{"b":1]}`,
		`{"a":{"b":1, "c":2}}`, `{"a":{"b":`, `"{"`, `{"\u0430\n":1,"\u0431\t":[ -0.5E+1 , false ],"a long name":"и длинное значение"}`,
		"{\"a\":NaN}\r\n{\"b\":[-Infinity,\"NaN\"]}\n", `"[{\"a\":1},[{}]]"`, `{"\ud800":1,"\ud800\u0041":2}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !model.IsText(text) || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > MaxDepth {
			return
		}
		var got []any
		var written []JSON
		err := new(Parser).JSONObjects(text, func(object Value, fields []Field) error {
			got = append(got, ownObject(t, fields))
			written = append(written, object.JSON)
			return nil
		})
		if want, ok := standardBody(t, text); ok != (err == nil) || ok && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q\n got: %#v, %v\nwant: %#v, %v", text, got, err, want, ok)
		}
		for i, object := range written {
			if err == nil && !reflect.DeepEqual(standardTree(t, object), got[i]) {
				t.Fatalf("the object %s has the fields %#v", object, got[i])
			}
		}

		value, fields, err := ReadJSON(text, nil)
		quoted := bytes.TrimSpace(withQuotedNumbers(text))
		if json.Valid(quoted) != (err == nil) {
			t.Fatalf("%q as one value: %v", text, err)
		}
		if err == nil && value.IsObject() && !reflect.DeepEqual(ownObject(t, fields), standardTree(t, value)) {
			t.Fatalf("%q as one value has the fields %#v", text, ownObject(t, fields))
		}
	})
}

// followStandard is the path language on a tree of encoding/json. Above has the objects that hold the tree.
func followStandard(tree any, above []any, path []string) (found []any) {
	switch {
	case len(path) == 0:
		return []any{tree}
	case path[0] == ".":
		return followStandard(tree, above, path[1:])
	case path[0] == ".." && len(above) == 0:
		return nil
	case path[0] == "..":
		return followStandard(above[len(above)-1], above[:len(above)-1], path[1:])
	case tree == nil:
		return []any{nil}
	}
	object, _ := tree.(map[string]any)
	child, isPresent := object[path[0]]
	if !isPresent {
		return nil
	}
	items, isArray := child.([]any)
	if !isArray || len(path) == 1 {
		items = []any{child}
	}
	for _, item := range items {
		found = append(found, followStandard(item, append(slices.Clip(above), tree), path[1:])...)
	}
	return found
}

// wrapped matches what paths look through and followStandard does not: 1C's pairs, and JSON in a string.
var wrapped = regexp.MustCompile(`#|\\|"\s*[{\[]`)

// FuzzPath compares paths with a plain walk. Through wrappers, whatever a path finds must still be JSON.
func FuzzPath(f *testing.F) {
	const order = `{"a":[{"b":1,"c":{"a":null}},{"b":[2,3]},[{"b":4}],5],"b":"x","c":{"b":{"c":true}},"c":{"a":{"b":0}}}`
	for _, path := range []string{"a/b", "a/c/a/b", "a/../b", "c/./a/b/../..", "..", "a//b"} {
		f.Add(path, []byte(order))
	}
	f.Add("a/b", []byte(`{"a":{"#type":"t","#value":"[{\"b\":{\"$date\":{\"$numberLong\":\"1\"}}},{\"b\":NaN},{\"#type\":\"u\"}]"}}`))
	f.Add("a/.", []byte(`{"a":[{"$binary":{"base64":"AA=="}},{"$timestamp":{"t":1}},{"$numberDouble":" 1.5 "},{"$oid":"1"},{"$undefined":true}]}`))
	f.Fuzz(func(t *testing.T, written string, text []byte) {
		path, ok := ParsePath(written)
		if !ok || len(path) > 8 || !model.IsText(text) || !json.Valid(text) || tooDeep(text) {
			return
		}
		root := NewNode(Value{JSON: bytes.TrimSpace(text)}, nil)
		var got []any
		for _, node := range root.Find(path, nil) {
			got = append(got, standardTree(t, node.JSON))
			plain := node.Plain().JSON
			standardTree(t, plain)
			if len(bytes.TrimSpace(plain)) != len(plain) {
				t.Fatalf("%s without its wrapper is %q", node.JSON, plain)
			}
		}
		if want := followStandard(standardTree(t, text), nil, path); !wrapped.Match(text) && !reflect.DeepEqual(got, want) {
			t.Fatalf("%s in %s\n got: %#v\nwant: %#v", written, text, got, want)
		}
	})
}

// standardElement is an element as encoding/xml unmarshals it.
type standardElement struct {
	XMLName    xml.Name
	Attributes []xml.Attr        `xml:",any,attr"`
	Text       string            `xml:",chardata"`
	Children   []standardElement `xml:",any"`
}

func (s standardElement) String() string {
	text := fmt.Sprintf("(%q %q", s.XMLName.Space, s.XMLName.Local)
	for _, a := range s.Attributes {
		isDeclaration := a.Name.Space == "xmlns" || a.Name.Local == "xmlns"
		isNil := a.Name.Space != "" && a.Name.Local == "nil"
		if !isDeclaration && !isNil {
			text += standardElement{XMLName: xml.Name{Local: "@" + a.Name.Local}, Text: a.Value}.String()
		}
	}
	for _, child := range s.Children {
		text += child.String()
	}
	if s.Children == nil {
		text += fmt.Sprintf("%q", s.Text)
	}
	return text + ")"
}

func describeElement(e *Element) string {
	text := fmt.Sprintf("(%q %q", e.Namespace, e.Name)
	for _, field := range e.Fields {
		text += describeElement(field.XML)
	}
	if !e.Nested {
		text += fmt.Sprintf("%q", e.Text)
	}
	return text + ")"
}

// FuzzXML checks that a document is read as encoding/xml unmarshals it, gives valid JSON, and says the same once indented.
func FuzzXML(f *testing.F) {
	for _, seed := range append(plainDocuments[:2:2], `<a x="1"><b>1</b><b xsi:nil="true"/><c><![CDATA[<]]>&amp;&#1103;</c></a>`,
		`<?xml version="1.0" encoding="koi8-r"?><!-- c --><Message><Body/></Message>`, `<!DOCTYPE a [<!ENTITY x "y">]><a>1<?p?>2<!---->3</a>`,
		`<?p <a><b/></a>?><a><b/></a>`) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		text, err := UTF8().Text(body)
		if err != nil || !IsXML(text) {
			return
		}
		var want standardElement
		decoder := newXMLDecoder(text)
		standardErr := decoder.Decode(&want)
		root, err := new(Parser).XML(text)
		if err != nil {
			// Unmarshalling skips text before the root, and stops at the root's end.
			isWhole := standardErr == nil && int(decoder.InputOffset()) == len(text)
			if isWhole && !errors.Is(err, errMoreXML) && !errors.Is(err, errTooDeep) {
				t.Fatalf("%q is refused: %v", text, err)
			}
			return
		}
		if got := describeElement(root); standardErr != nil || got != want.String() {
			t.Fatalf("%q\n got: %s\nwant: %s, %v", text, got, want, standardErr)
		}
		standardTree(t, root.JSON())
		indented := Indented(text)
		again, err := parseXML([]byte(indented))
		if err != nil || describeElement(again) != describeElement(root) || root.Nested && !bytes.Contains(again.Markup, []byte("\n")) {
			t.Fatalf("%q is indented as %q: %v", text, indented, err)
		}
	})
}

// FuzzEncoding checks that no character is substituted: a body that is decoded can be encoded again, and reads the same.
func FuzzEncoding(f *testing.F) {
	names := []string{"utf-8", "windows-1251", "utf-16le", "utf-16be", "koi8-r", "ibm866"}
	for i, seed := range []string{"я\ufffd", "\xff\x98", "a\x00\x3d\xd8\x00\xde", "\xd8\x3d\x00a", "\xff\xfe\xfd\xff", `<?xml version="1.0" encoding="windows-1251"?><a>` + "\xff</a>"} {
		f.Add(uint8(i), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, choice uint8, body []byte) {
		topics, err := LookupEncoding(names[int(choice)%len(names)])
		if err != nil {
			t.Fatal(err)
		}
		text, err := topics.Text(body)
		used, content := topics.own(body)
		if err != nil {
			if strings.Contains(err.Error(), "broke down") || used.name == "utf-8" && model.IsText(content) {
				t.Fatalf("%q is refused: %v", body, err)
			}
			return
		}
		// A declaration may name an encoding that has two spellings of one character.
		back, err := used.codec.NewEncoder().Bytes(text)
		if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 || slices.Contains(names, used.name) && (err != nil || !bytes.Equal(back, content)) {
			t.Fatalf("%q in %s reads as %q, which is written as %q: %v", body, used.name, text, back, err)
		}
	})
}
