package outline

import (
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Kind is what a piece of a document is. It is empty for punctuation and XML's text.
type Kind string

// The kinds.
const (
	KindName      Kind = "name"
	KindAttribute Kind = "attribute"
	KindString    Kind = "string"
	KindNumber    Kind = "numeral"
	KindKeyword   Kind = "keyword"
	KindComment   Kind = "comment"
)

// Token is a piece of a line.
type Token struct {
	Kind Kind
	Text string
	// Attribute is set for an attribute's name and its value.
	Attribute *Attribute
}

// Highlight fills in the lines' tokens. The lexer only says where to cut and in which colour: the pieces are taken
// from the lines themselves, so a fault in it cannot change the text.
func (d Document) Highlight() {
	var whole strings.Builder
	each(d.Lines, func(line *Line) { whole.WriteString(line.Text + "\n") })
	lexer := lexers.Get("json")
	if d.IsXML {
		lexer = lexers.Get("xml")
	}
	if d.isProtobuf {
		lexer = lexers.Get("protobuf")
	}
	tokens, _ := chroma.Tokenise(lexer, &chroma.TokeniseOptions{State: "root"}, whole.String()) // With none, the text is plain.
	next := func(most int) (Kind, int) {
		for len(tokens) > 0 && tokens[0].Value == "" {
			tokens = tokens[1:]
		}
		if len(tokens) == 0 {
			return "", most
		}
		size := min(len(tokens[0].Value), most)
		tokens[0].Value = tokens[0].Value[size:]
		return kindOf(tokens[0].Type), size
	}
	each(d.Lines, func(line *Line) {
		for rest := line.Text; rest != ""; {
			kind, size := next(len(rest))
			line.addToken(kind, rest[:size])
			rest = rest[size:]
		}
		next(len("\n"))
	})
}

func (l *Line) addToken(kind Kind, text string) {
	token := Token{Kind: kind, Text: text}
	if kind == KindAttribute {
		name := strings.TrimRight(text[strings.IndexByte(text, ':')+1:], "= \t\r\n")
		for i := range l.Attributes {
			if l.Attributes[i].Name == name && !strings.HasPrefix(text, "xmlns") {
				token.Attribute = &l.Attributes[i]
			}
		}
	}
	if len(l.Tokens) > 0 {
		last := &l.Tokens[len(l.Tokens)-1]
		if last.Kind == kind {
			last.Text += text
			return
		}
		if kind == KindString {
			token.Attribute = last.Attribute
		}
	}
	l.Tokens = append(l.Tokens, token)
}

func kindOf(token chroma.TokenType) Kind {
	switch {
	case token == chroma.NameTag || token == chroma.NameClass:
		return KindName
	case token == chroma.NameAttribute:
		return KindAttribute
	case token.InSubCategory(chroma.LiteralString):
		return KindString
	case token.InSubCategory(chroma.LiteralNumber):
		return KindNumber
	case token.InCategory(chroma.Keyword):
		return KindKeyword
	case token.InCategory(chroma.Comment):
		return KindComment
	}
	return ""
}
