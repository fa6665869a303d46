package form

import (
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

func TestTextIsProducedInTheChosenEncoding(t *testing.T) {
	const declaresUTF8 = `<?xml version="1.0" encoding="UTF-8"?><a>Ё</a>`
	for _, c := range []struct {
		form          Produce
		want, refusal string
	}{
		{form: Produce{Body: "Ёж", Encoding: "windows-1251"}, want: "\xa8\xe6"},
		{form: Produce{Body: "Ё", Encoding: "utf-16le"}, want: "\x01\x04"},
		{form: Produce{Body: "", Encoding: "windows-1251"}, want: ""},
		{form: Produce{Body: declaresUTF8, Encoding: "windows-1251"}, want: declaresUTF8},
		{form: Produce{Body: "0IE=", Base64: true, Encoding: "windows-1251"}, want: "Ё"},
		{form: Produce{Body: "5 ₽", Encoding: "windows-1251"}, refusal: "has no character ₽"},
		{form: Produce{Body: "a", Encoding: "klingon"}, refusal: "is unknown"},
	} {
		outgoing, err := c.form.Outgoing("t")
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%+v: got %v", c.form, err)
			}
		} else if err != nil || outgoing.Body == nil || string(outgoing.Body) != c.want {
			t.Errorf("%+v: got %q, %v", c.form, outgoing.Body, err)
		}
	}
}

func TestResendingKeepsEveryByteInAnyEncoding(t *testing.T) {
	for _, name := range []string{"utf-8", "windows-1251", "utf-16le"} {
		encoding, err := payload.LookupEncoding(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, body := range []string{"", "Ёж", "\xa8\xe6", "\uFEFFЁж", "\x98", "a\x00", `<?xml version="1.0" encoding="koi8-r"?><a>Ё</a>`} {
			f := ProduceOf(0, model.Message{Key: []byte("ключ"), Body: []byte(body)}, encoding)
			outgoing, err := f.Outgoing("t")
			if err != nil || string(outgoing.Body) != body || string(outgoing.Key) != "ключ" {
				t.Errorf("%q in %s: got %q, %v", body, name, outgoing.Body, err)
			}
		}
	}
}
