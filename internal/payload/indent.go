package payload

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Indented lays JSON or XML out for reading, without changing a digit or a character of any value.
// Anything else, and XML that already has line breaks, is returned as it is.
func Indented(text []byte) string {
	if !IsXML(text) {
		var laidOut bytes.Buffer
		if tooDeep(text) || json.Indent(&laidOut, text, "", "  ") != nil {
			return string(text)
		}
		return laidOut.String()
	}
	root, err := parseXML(text)
	if err != nil || bytes.Contains(root.Markup, []byte("\n")) {
		return string(text)
	}
	var laidOut strings.Builder
	// The root's markup is a part of the text, and a comment before it may have the same characters.
	start := cap(text) - cap(root.Markup)
	epilogue := text[start+len(root.Markup):]
	if prolog := bytes.TrimSpace(text[:start]); len(prolog) > 0 {
		laidOut.WriteString(string(prolog) + "\n")
	}
	root.indent(&laidOut, "\n")
	return laidOut.String() + string(epilogue)
}

func (e *Element) indent(out *strings.Builder, lineBreak string) {
	rest := e.Markup
	for _, child := range e.Children() {
		// A child's markup is a part of its parent's, so their capacities tell where it begins.
		start := cap(rest) - cap(child.XML.Markup)
		out.Write(rest[:start])
		out.WriteString(lineBreak + "  ")
		child.XML.indent(out, lineBreak+"  ")
		rest = rest[start+len(child.XML.Markup):]
	}
	if e.Nested {
		out.WriteString(lineBreak)
	}
	out.Write(rest)
}
