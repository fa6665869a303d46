package payload

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func outline(e, parent *Element) string {
	text := fmt.Sprintf("(%q %q %q %q %v %v %v %v", e.Name, e.Namespace, e.Text, e.Markup, e.Text == nil, e.Nested, e.Null, e.Parent == parent)
	for _, field := range e.Fields {
		text += string(field.Name) + outline(field.XML, e)
	}
	return text + ")"
}

var plainDocuments = []string{
	"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<Message xmlns:msg=\"m\">\r\n<msg:Header/><Body xmlns='b'><Документ.Ёж>a\r\nb\rc</Документ.Ёж></Body><x/></Message>\n",
	`<a x="1" y='&quot;"'><b xsi:nil="true"/><b nil="1"></b>text<p:c xmlns:p="u" p:d="">&lt;&amp;lt;</p:c><p:c/></a>`,
	strings.Repeat("<a>", MaxDepth) + strings.Repeat("</a>", MaxDepth),
	"<a>" + strings.Repeat("<b><c>1</c></b>", 100) + "</a>",
}

func TestPlainXMLIsReadTheQuickWay(t *testing.T) {
	for _, text := range plainDocuments {
		if new(quickXML).parse([]byte(text)) == nil {
			t.Errorf("it gives up on %s", text)
		}
	}
}

// FuzzQuickXML checks that whatever the quick reader takes, encoding/xml reads the same, also with memory that has been used before.
func FuzzQuickXML(f *testing.F) {
	for _, seed := range append(plainDocuments, "<a>&#65;</a>", "<a><!-- c --></a>", "<a>]]></a>", "<a></b>", "<a/><a/>", "<a b='<'/>", "<a>\x01</a>", "<a xmlns:p=''><b p:nil='1'/></a>") {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var q quickXML
		q.parse([]byte(plainDocuments[1]))
		if quick := q.parse(text); utf8.Valid(text) && quick != nil {
			if plain, err := parseXML(text); err != nil {
				t.Fatalf("%q is taken, but: %v", text, err)
			} else if outline(quick, nil) != outline(plain, nil) {
				t.Fatalf("%q\nquick: %s\nplain: %s", text, outline(quick, nil), outline(plain, nil))
			}
		}
	})
}
