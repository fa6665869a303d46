package outline

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"tidemark/internal/model"
)

func tokensOf(text string) (tokens []json.Token) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return tokens
		}
		tokens = append(tokens, token)
	}
}

// FuzzOutline checks that the lines say all that the body says and nothing else, also once they are highlighted.
// JSON is read back by encoding/json, and XML may lose only white space.
func FuzzOutline(f *testing.F) {
	for _, seed := range []string{
		`{"id":9007199254740993,"a":{"\u0418\\u0418":"x\": {"},"lines":[{"n":2.50},"\ud83d\ude00",[]],"e":{}}`, `[{"payload":{"after":{"$a/":null}}}, 1]`,
		`<?xml version="1.0"?><a id="1" xmlns:p="u">t<p:b k='2'>x &amp; y</p:b><!-- c --><b/><![CDATA[<]]></a><!-- d -->`,
		`<Message><Header/><Body><Товар><Код>7</Код></Товар></Body></Message>`,
	} {
		f.Add([]byte(seed))
	}
	withoutSpaces := func(text string) string { return strings.Join(strings.Fields(text), "") }
	f.Fuzz(func(t *testing.T, text []byte) {
		if !model.IsText(text) {
			return
		}
		document, ok := Parse(text, Conventions{Envelope: model.EnvelopeDebezium, Types: []string{"b"}})
		if !ok {
			if json.Valid(text) && text[0] == '{' && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < 100 {
				t.Fatalf("%q is not laid out", text)
			}
			return
		}
		document.Highlight()
		var shown strings.Builder
		each(document.Lines, func(line *Line) {
			for _, token := range line.Tokens {
				shown.WriteString(token.Text)
			}
		})
		isSame := withoutSpaces(shown.String()) == withoutSpaces(string(text))
		if !document.IsXML {
			isSame = json.Valid([]byte(shown.String())) && reflect.DeepEqual(tokensOf(shown.String()), tokensOf(string(bytes.TrimSpace(text))))
		}
		if !isSame {
			t.Fatalf("%q is shown as %q", text, shown.String())
		}
	})
}
