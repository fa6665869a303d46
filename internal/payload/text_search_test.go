package payload

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestATextIsFoundHoweverItIsWritten(t *testing.T) {
	encoded := func(name, text string) string {
		encoding, _ := LookupEncoding(name)
		data, err := encoding.Encode([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, c := range []struct{ data, typed, match string }{
		{`{"n":"\u0418\u0432\u0430\u043D\u043e\u0432"}`, "иванов", "Иванов"},
		{`{"inner":"{\"n\":\"\\u0418\\u0432\"}"}`, "ив", "Ив"},
		{`{"n":"\u0418"}`, `\U0418`, `\u0418`},
		{`{"url":"A\/b \"c\" \ud83d\ude00"}`, `a/b "c" 😀`, `A/b "c" 😀`},
		{`<a>&#1048;&#x432; &amp; Co &#; &x;</a>`, "ив & co", "Ив & Co"},
		{`<a>&#x00000418;&#0000001074;</a>`, "ив", "Ив"},
		{`<a>C:\temp\&#1048;&#x432;</a>`, `c:\temp\ив`, `C:\temp\Ив`},
		{`{"url":"\/\u0418?a&amp;b"}`, "/и?a&amp;b", "/И?a&amp;b"},
		{encoded("windows-1251", "Счёт 17"), "СЧЁТ", "Счёт"},
		{encoded("utf-16le", "Счёт 17"), "СЧЁТ", "Счёт"},
		{encoded("utf-16le", "Счёт"), "СЧЁТ", "Счёт"},
		{encoded("utf-8", `<?xml version="1.0" encoding="koi8-r"?><a>Счёт</a>`), "счёт", "Счёт"},
		{"\x00\xff\x01Иванов\x02", "иванов", "Иванов"},
		{"İİİ ȺȺ then ABCDEFGHZ@[", "abcdefghz@[", "ABCDEFGHZ@["},
	} {
		if got := NewTextSearch(c.typed, true).Find([]byte(c.data), UTF8()); got.Text != c.match {
			t.Errorf("%q in %q: got %+v", c.typed, c.data, got)
		}
		if !NewTextSearch(c.match, false).In([]byte(c.data), UTF8()) || NewTextSearch(c.typed, false).In([]byte(c.data), UTF8()) {
			t.Errorf("with its case, only %q should be in %q", c.match, c.data)
		}
	}
}

func TestAMatchComesWithItsSurroundings(t *testing.T) {
	got := NewTextSearch("needle", true).Find([]byte(strings.Repeat("я", 500)+"\nNeedle!"), UTF8())
	if want := (Match{"…" + strings.Repeat("я", 29) + " ", "Needle", "!"}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestQuickFoldingEqualsFoldingEachCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([ -~]{0,20}\PC){0,4}`).Draw(t, "text")
		if got, want := string(appendFolded(nil, []byte(text))), strings.Map(fold, text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// FuzzTextSearch checks that a text is found as the standard parsers read it, and that what is shown as a match is the text.
func FuzzTextSearch(f *testing.F) {
	f.Add(`\u0418\u0432 \"\ud83d\ude00\" &amp;`, "ив")
	f.Add(`&#1048;&#x432; &lt;C:\temp&gt;`, "TEMP")
	f.Add("İȺ\xff\x00\x04", "ⱥ")
	f.Fuzz(func(t *testing.T, written, typed string) {
		expect := func(document, read string) {
			// The standard parsers replace what is not a character, and XML's also carriage returns.
			if read != "" && !strings.ContainsAny(read+written, "\ufffd\r") && !NewTextSearch(read, true).In([]byte(document), UTF8()) {
				t.Errorf("%q is not found in %q", read, document)
			}
		}
		var read string
		if document := `"` + written + `"`; json.Unmarshal([]byte(document), &read) == nil {
			expect(document, read)
		}
		if document := "<a>" + written + "</a>"; !strings.Contains(written, "<") && xml.Unmarshal([]byte(document), &read) == nil {
			expect(document, read)
		}
		if typed == "" || !utf8.ValidString(typed) {
			return
		}
		if match := NewTextSearch(typed, true).Find([]byte(written), UTF8()); !match.IsZero() && strings.Map(fold, match.Text) != strings.Map(fold, typed) {
			t.Errorf("%q in %q matches %q", typed, written, match.Text)
		}
	})
}
