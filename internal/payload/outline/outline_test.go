package outline

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// pathsIn lists each plain value and attribute after its path.
func pathsIn(t *testing.T, text string, conventions Conventions) string {
	t.Helper()
	document, ok := Parse([]byte(text), conventions)
	if !ok {
		t.Fatalf("%s was not parsed", text)
	}
	var pairs []string
	each(document.Lines, func(line *Line) {
		for _, attribute := range line.Attributes {
			pairs = append(pairs, attribute.Path+"="+attribute.Value)
		}
		if line.Value != nil {
			pairs = append(pairs, line.Path+"="+*line.Value)
		}
	})
	return strings.Join(pairs, " ")
}

func TestEachValueKnowsThePathThatARuleWouldUse(t *testing.T) {
	for _, c := range []struct {
		text        string
		conventions Conventions
		want        string
	}{
		{`{"id":9007199254740993,"a":{"\u0418":"x\": {"},"lines":[{"n":2.50},{"n":1e3}],"e":[]}`, Conventions{}, `id=9007199254740993 a/И=x": { lines/n=2.50 lines/n=1e3 e=[]`},
		{`[{"a/b":1,"$key":2,"tags":["p","{"]}]`, Conventions{}, "=1 ./$key=2 tags=p tags={"},
		{`{"#type":"T","#value":{"Ref":{"#type":"R","#value":"u"}}}`, Conventions{}, "=T =R Ref=u"},
		{`{"payload":{"after":{"id":1},"source":{"lsn":5},"op":"c","ts_ms":9}}`, Conventions{Envelope: model.EnvelopeDebezium}, "id=1 $source/lsn=5 $op=c =9"},
		{`<?xml version="1.0"?><a id="1" xmlns:p="u"><p:b k='2'>x &amp; y</p:b><!-- c --><b/></a>`, Conventions{}, "@id=1 b/@k=2 b=x & y b="},
		{`<Message><Header><N>1</N></Header><Body><Товар><Код>7</Код></Товар></Body></Message>`, Conventions{}, "=1 Код=7"},
		{`<list><item><id>1</id></item></list>`, Conventions{Types: []string{"item"}}, "id=1"},
	} {
		if got := pathsIn(t, c.text, c.conventions); got != c.want {
			t.Errorf("%s\n got: %s\nwant: %s", c.text, got, c.want)
		}
	}
}

func TestWhatIsNotADocumentIsLeftAlone(t *testing.T) {
	for _, text := range []string{"", " ", "7", `"{}"`, `{"a":NaN}`, `{"a":`, "<a>", strings.Repeat("[", 300) + strings.Repeat("]", 300)} {
		if _, ok := Parse([]byte(text), Conventions{}); ok {
			t.Errorf("%.20q was parsed", text)
		}
	}
}

func TestHighlightingColoursThePiecesAndKeepsEveryCharacter(t *testing.T) {
	for text, want := range map[string]string{
		`["\u0026\u003c\u0022\u005c\u0009\\u0026"]`:  `[|string("&<\u0022\u005c\u0009\\u0026")|]|`,
		`{"n":-2.50,"s":"\u0418\n","b":null}`:        `{|name("n"): numeral(-2.50),|name("s"): string("И\n"),|name("b"): keyword(null)|}|`,
		"<Я код=\"1\">\r\n<b>x\r\ny</b><!--c--></Я>": "name(<Я) attribute(код=)@кодstring(\"1\")@кодname(>)|name(<b>)x\r\nyname(</b>)|comment(<!--c-->)name(</Я>)|",
	} {
		document, _ := Parse([]byte(text), Conventions{})
		document.Highlight()
		var got strings.Builder
		each(document.Lines, func(line *Line) {
			for _, token := range line.Tokens {
				if token.Kind == "" {
					got.WriteString(token.Text)
				} else {
					fmt.Fprintf(&got, "%s(%s)", token.Kind, token.Text)
				}
				if token.Attribute != nil {
					got.WriteString(token.Attribute.Path)
				}
			}
			got.WriteString("|")
		})
		if got.String() != want {
			t.Errorf("\n got: %q\nwant: %q", got.String(), want)
		}
	}
}

func shown(value *string) string {
	if value == nil {
		return "-"
	}
	return *value
}

func TestAComparisonListsTheValuesThatDiffer(t *testing.T) {
	body := func(text string) payload.Decoded {
		return payload.Decoded{Data: []byte(text), Encoding: payload.UTF8()}
	}
	for _, c := range []struct {
		before, after payload.Decoded
		want          string
	}{
		{body(`{"a":2.5,"b":7,"c":"\u0418","l":[1],"x":1}`), body(`{"c":"И","b":"7","a":2.50,"l":[1,2]}`), `b:7>"7" a:2.5>2.50 l[2]:->2 x:1>- `},
		{body(`<a k="1"><r>1</r></a>`), body(`<a k="2"><r>1</r><r>2</r></a>`), "@k:1>2 r[2]:->2 "},
		{body(`{"a":1}`), payload.Decoded{}, "a:1>- "},
	} {
		got := ""
		for _, change := range Compare(c.before, c.after).Changes {
			got += fmt.Sprintf("%s:%s>%s ", change.Place, shown(change.Before), shown(change.After))
		}
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	if same, texts := Compare(body("x"), body("x")), Compare(body("x"), body("y")); !same.Same || texts.Same || texts.ByField {
		t.Errorf("plain texts give %+v and %+v", same, texts)
	}
}

func TestADigestHasTheMatchAndTheColumns(t *testing.T) {
	columns, _ := ParseColumns(" id, /lines/sku,absent,id,")
	message := &model.Message{
		Body:    []byte(`{"id":9007199254740993,"lines":[{"sku":"\u0418"},{"sku":"b"}]}`),
		Headers: model.Headers{{Key: "trace", Value: []byte("Span-4")}},
	}
	digest := DigestOf(message, payload.UTF8(), payload.NewTextSearch("span", true), columns)
	got := fmt.Sprint(digest.Match, len(digest.Cells), " ", shown(digest.Cells[0]), " ", shown(digest.Cells[1]), " ", shown(digest.Cells[2]))
	if want := "{trace:  Span -4} 3 9007199254740993 И, b -"; got != want {
		t.Errorf("got %s", got)
	}
}
