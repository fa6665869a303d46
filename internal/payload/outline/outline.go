// Package outline prepares messages for people to read. It lays a JSON or XML body out as a tree of highlighted lines
// that know their paths, compares two bodies field by field, and picks what a list shows of each message.
// No value passes through a number type, so no digit changes.
package outline

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/payload/envelope"
)

// Line is one value of a document: all of a plain one, or the beginning of one that holds others.
type Line struct {
	Text string
	// Tokens is Text in coloured pieces. Highlight fills it.
	Tokens []Token
	// Path leads to the value in the language of the rules. It is empty if no path does.
	Path string
	// Value is a plain value's content, without quotes or escapes. It is nil for any other line.
	Value *string
	// Attributes are those of an XML element.
	Attributes []Attribute
	// Children and End are set for a value that holds others.
	Children []*Line
	End      *Line

	// place is unlike Path in that it starts at the top of the document, and numbers the items of lists.
	place string
	// written is a plain value as a comparison shows it.
	written string
}

// Attribute is an attribute of an XML element. Its name has no prefix.
type Attribute struct{ Name, Path, Value string }

// Document is a body laid out.
type Document struct {
	Lines []*Line
	IsXML bool
	// isProtobuf is set for the text of a .proto file.
	isProtobuf bool
}

// Protobuf lays out the text of a .proto file line by line, as it is written.
func Protobuf(text string) Document {
	document := Document{isProtobuf: true}
	for line := range strings.Lines(text) {
		document.Lines = append(document.Lines, &Line{Text: strings.TrimRight(line, "\r\n")})
	}
	return document
}

// Conventions say where paths start. The zero value suits a topic with no rules.
type Conventions struct {
	// Types are as in envelope.Reader.
	Types    []string
	Envelope model.Envelope
}

// ConventionsOf returns those of a rule set, which may be nil.
func ConventionsOf(rules *model.RuleSet) (conventions Conventions) {
	if rules == nil {
		return conventions
	}
	conventions.Envelope = rules.Envelope
	for _, rule := range rules.Objects {
		conventions.Types = append(conventions.Types, envelope.WithoutPrefix(rule.Type))
	}
	if slices.Contains(conventions.Types, "") {
		conventions.Types = nil
	}
	return conventions
}

// Parse lays a text out. It reports false for one that is not a JSON object or array, or XML.
func Parse(text []byte, conventions Conventions) (Document, bool) {
	text = bytes.TrimSpace(text)
	if payload.IsXML(text) {
		return parseXML(text, conventions)
	}
	if _, _, err := payload.ReadJSON(text, nil); err != nil || !json.Valid(text) || text[0] != '{' && text[0] != '[' {
		return Document{}, false
	}
	layout := jsonLayout{rest: strings.Split(payload.Indented(text), "\n"), envelope: conventions.Envelope}
	return Document{Lines: []*Line{layout.next(nil, "", -1)}}, true
}

// each visits every line in order, the ends of values among them.
func each(lines []*Line, visit func(*Line)) {
	for _, line := range lines {
		visit(line)
		each(line.Children, visit)
		if line.End != nil {
			visit(line.End)
		}
	}
}

// Length counts the lines.
func (d Document) Length() (lines int) {
	each(d.Lines, func(*Line) { lines++ })
	return lines
}

// jsonLayout makes a tree of indented JSON, which has one value, or the beginning or the end of one, on each line.
type jsonLayout struct {
	rest     []string
	envelope model.Envelope
}

// next reads one value. names and place are its parent's, and index is its number if that is an array.
func (j *jsonLayout) next(names []string, place string, index int) *Line {
	written := j.take()
	line := &Line{Text: withLetters(written)}
	switch {
	case index >= 0:
		place = fmt.Sprintf("%s[%d]", place, index+1)
	case written[0] == '"':
		var name string
		name, written = cutName(written)
		names = append(slices.Clip(names), name)
		place = join(place, name)
	}
	line.place = place
	line.Path = j.path(names)
	if written != "{" && written != "[" {
		written = strings.TrimSuffix(written, ",")
		line.written = withLetters(written)
		line.Value = new(contentOf(written))
		return line
	}
	for j.peek() != '}' && j.peek() != ']' {
		item := -1
		if written == "[" {
			item = len(line.Children)
		}
		line.Children = append(line.Children, j.next(names, place, item))
	}
	line.End = &Line{Text: j.take()}
	return line
}

func (j *jsonLayout) peek() byte { return strings.TrimLeft(j.rest[0], " ")[0] }

func (j *jsonLayout) take() string {
	line := strings.TrimLeft(j.rest[0], " ")
	j.rest = j.rest[1:]
	return line
}

// cutName splits a member of an object into its name and what follows the colon.
func cutName(member string) (name, rest string) {
	end := 1
	for ; member[end] != '"'; end++ {
		if member[end] == '\\' {
			end++
		}
	}
	return contentOf(member[:end+1]), member[end+len(`": `):]
}

func contentOf(written string) string {
	content, err := payload.JSON(written).Text()
	if err != nil {
		return written
	}
	return string(content)
}

// withLetters writes as themselves the visible characters that a producer has escaped by their numbers, as Go does with &.
// A quote and a backslash stay escaped, so the JSON means the same.
func withLetters(written string) string {
	if !strings.Contains(written, `\u`) {
		return written
	}
	var out []byte
	for rest := []byte(written); len(rest) > 0; {
		r, size := payload.JSONEscape(rest)
		if size >= len(`\u0000`) && unicode.IsPrint(r) && r != '"' && r != '\\' {
			out = utf8.AppendRune(out, r)
		} else {
			size = max(size, 1)
			out = append(out, rest[:size]...)
		}
		rest = rest[size:]
	}
	return string(out)
}

// path leaves out the wrappers that rules look through: 1C's pairs, and the rule set's envelope.
func (j *jsonLayout) path(names []string) string {
	if slices.Contains(names, "#type") {
		return ""
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "#value" })
	if len(names) == 0 || j.envelope != model.EnvelopeDebezium && j.envelope != model.EnvelopeConnect {
		return pathOf(names)
	}
	switch names[0] {
	case "schema":
		return ""
	case "payload":
		names = names[1:]
	}
	if j.envelope == model.EnvelopeConnect || len(names) == 0 {
		return pathOf(names)
	}
	switch {
	case names[0] == "after" || names[0] == "before":
		return pathOf(names[1:])
	case names[0] == "op" || names[0] == "source" && len(names) > 1:
		return "$" + strings.Join(names, "/")
	}
	return ""
}

// pathOf is empty if a name cannot be written in a path.
func pathOf(names []string) string {
	isUnwritable := func(name string) bool {
		return name == "" || name == "." || name == ".." || strings.Contains(name, "/")
	}
	switch {
	case slices.ContainsFunc(names, isUnwritable):
		return ""
	case len(names) == 0:
		return "."
	case strings.HasPrefix(names[0], "$"):
		return "./" + strings.Join(names, "/") // It would otherwise name a part of the message, such as $key.
	}
	return strings.Join(names, "/")
}

func join(place, name string) string {
	if place == "" {
		return name
	}
	return place + "/" + name
}
