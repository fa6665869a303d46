package payload

import (
	"strings"
	"testing"
)

func scan(text string) error {
	if IsXML([]byte(text)) {
		_, err := new(Parser).XML([]byte(text))
		return err
	}
	return new(Parser).JSONObjects([]byte(text), func(Value, []Field) error { return nil })
}

func TestInputPastTheLimitsFails(t *testing.T) {
	const laughs = `<!DOCTYPE a [<!ENTITY x "ha"><!ENTITY y "&x;&x;&x;&x;"><!ENTITY z SYSTEM "file:///absent">]>`
	for name, c := range map[string]struct{ body, cause string }{
		"deep JSON":          {strings.Repeat("[", 1<<20), "deeper than the limit of 256"},
		"deep pairs":         {strings.Repeat(`{"#value":`, 300) + "{}" + strings.Repeat("}", 300), "deeper than the limit of 256"},
		"deep XML":           {strings.Repeat("<a>", 1<<20), "deeper than the limit of 256"},
		"too many fields":    {"{" + strings.Repeat(`"":0,`, MaxValues) + `"":0}`, "limit of 2000000 values"},
		"too many elements":  {"<a>" + strings.Repeat("<b/>", MaxValues) + "</a>", "limit of 2000000 values"},
		"too many attribute": {"<a" + strings.Repeat(` b = ""`, MaxValues+1) + "/>", "limit of 2000000 values"},
		"an entity":          {laughs + "<a>&y;</a>", "invalid character entity &y;"},
		"an external entity": {laughs + "<a>&z;</a>", "invalid character entity &z;"},
	} {
		if err := scan(c.body); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, body := range []string{strings.Repeat("<a>", MaxDepth) + strings.Repeat("</a>", MaxDepth), laughs + "<a/>", `{"a":"` + strings.Repeat("[", 999) + `"}`} {
		if err := scan(body); err != nil {
			t.Errorf("%.30s is within the limits: %v", body, err)
		}
	}
}

func TestIndentingChangesNoValue(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":9007199254740993,"price":2.50}`:             "{\n  \"id\": 9007199254740993,\n  \"price\": 2.50\n}",
		`<?xml version="1.0"?><a x="1"><b> 1 </b><b/></a>`: "<?xml version=\"1.0\"?>\n<a x=\"1\">\n  <b> 1 </b>\n  <b/>\n</a>",
		`<!--<a><b/></a>--><a><b/></a>`:                    "<!--<a><b/></a>-->\n<a>\n  <b/>\n</a>",
		"{not json":                                        "{not json",
	} {
		if got := Indented([]byte(text)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestANumberInMongoDBsWrapperLosesItsSpaces(t *testing.T) {
	if got := (Value{JSON: JSON(`{"$numberDouble":" 1.5 "}`)}).Plain().JSON; string(got) != "1.5" {
		t.Errorf("got %q", got)
	}
}
