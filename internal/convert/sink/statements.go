package sink

import (
	"regexp"
	"strings"
)

var (
	// sqlToken matches, at the start of a text, a quoted name, a string with or without escapes, a comment to the end
	// of the line, a word, or any one character.
	sqlToken = regexp.MustCompile(`(?s)^(?:"[^"]*"|[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|--[^\n]*|[\pL_][\pL\d_$]*|.)`)
	// dollarQuote matches the $$ or $tag$ that begins a string, which the same one ends.
	dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`)
)

// splitStatements cuts a script at the semicolons that are outside its strings, names and comments. It drops comments.
func splitStatements(text string) (statements []string) {
	var current strings.Builder
	for text != "" {
		token := text[:tokenLength(text)]
		text = text[len(token):]
		switch {
		case strings.HasPrefix(token, "--"), strings.HasPrefix(token, "/*"):
			current.WriteByte(' ')
		case token != ";":
			current.WriteString(token)
		}
		if token == ";" || text == "" {
			if sql := strings.TrimSpace(current.String()); sql != "" {
				statements = append(statements, sql)
			}
			current.Reset()
		}
	}
	return statements
}

// tokenLength measures the token that a text begins with. The start of a string or a comment that never ends is taken
// as plain characters, for PostgreSQL to refuse.
func tokenLength(text string) int {
	if quote := dollarQuote.FindString(text); quote != "" {
		if content, _, ends := strings.Cut(text[len(quote):], quote); ends {
			return len(content) + 2*len(quote)
		}
	}
	if length := commentLength(text); length > 0 {
		return length
	}
	return len(sqlToken.FindString(text))
}

// commentLength is zero unless the text begins with a whole /* comment */, which may have others within it.
func commentLength(text string) int {
	depth := 0
	for at := 0; at < len(text); {
		switch {
		case strings.HasPrefix(text[at:], "/*"):
			depth++
			at += len("/*")
		case depth == 0:
			return 0
		case strings.HasPrefix(text[at:], "*/"):
			depth--
			at += len("*/")
			if depth == 0 {
				return at
			}
		default:
			at++
		}
	}
	return 0
}
