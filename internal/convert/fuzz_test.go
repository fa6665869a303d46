package convert

import (
	"errors"
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/payload"
)

// everyKind is a plan with each kind of column, by name and by path, and a section.
func everyKind(t testing.TB) *Plan {
	t.Helper()
	text := Type{Name: "text", IsText: true, Delimiter: ','}
	record := Type{Delimiter: ',', Fields: []Column{{Name: "a", Base: text}, {Name: "b", Base: Type{Element: &text}}}}
	table := Table{Columns: []Column{{Name: "a", Base: text}, {Name: "list", Base: Type{Element: &record}}}}
	for name := range kinds {
		table.Columns = append(table.Columns, Column{Name: name, Base: Type{Name: name}})
	}
	span := Type{Bound: &Type{Name: "date"}, Delimiter: ','}
	visit := Type{Delimiter: ',', Fields: []Column{{Name: "a", Base: text}, {Name: "days", Base: Type{Range: &span}}}}
	table.Columns = append(table.Columns, Column{Name: "visits", Base: Type{Element: &visit}})
	table.UniqueKeys = [][]string{{"a"}}
	lines := model.SectionRule{Path: "s/row", Table: "t", Parent: []model.ParentLink{{Column: "owner", Parent: "a"}}, Columns: []model.ColumnRule{
		{Column: "a", Path: "../../a"}, {Column: "list", Path: "b/a"}, {Column: "date", Path: "@d", Epoch: "ms"}, {Column: "jsonb", Path: "."},
	}}
	table.Columns = append(table.Columns, Column{Name: "owner", Base: text})
	return compile(t, table, model.ObjectRule{Table: "t", Key: []string{"a"}, DeleteWhen: "gone", Rows: []model.SectionRule{lines}})
}

// FuzzConversion checks that any message gives either rows that PostgreSQL's text can hold, or an error and none.
func FuzzConversion(f *testing.F) {
	for _, seed := range []string{
		`{"a":"k","int8":1e3,"list":[{"a":"\"","b":[["x"],null]}],"hstore":{"k":null},"bytea":"AA==","s":{"row":[{"@d":1.5,"b":[{"a":{}}]}]}}`,
		`<o a="k"><timestamptz>2026-01-01 10:00</timestamptz><xml><i/></xml><list><a/></list><s><row d="-1"><b><a><a/></a></b></row></s></o>`,
		`{"#type":"ObjectDeletion","#value":{"Ref":{"#type":"r","#value":"k"}}}`, `{"a":1,"gone":true}`,
		`{"a":1,"visits":"{\"(a,\\\"{[2026-01-01,)}\\\")\",NULL}","interval":"-1 day 2:00 ago","timetz":"10:00","money":1.5,"regtype":"a.b"}`,
		`<Message><Body><УдалениеОбъекта><a><b>k</b></a></УдалениеОбъекта></Body></Message>`,
	} {
		f.Add([]byte(`{"a":1}`), []byte(seed))
	}
	plan := everyKind(f)
	f.Fuzz(func(t *testing.T, key, body []byte) {
		for _, message := range []model.Message{{Key: key, Body: body}, {Key: key}} {
			rows := plan.Begin(model.Origin{}, 1)
			if err := add(rows, &message); (err == nil) != (len(rows.Rows()) > 0) {
				t.Errorf("%d rows, and the error %v", len(rows.rows), err)
			}
			for _, c := range rows.cells {
				if !model.IsText(c.Text) {
					t.Errorf("the cell %q is not text", c.Text)
				}
			}
		}
	})
}

func TestAMessageOfTooManyCellsFails(t *testing.T) {
	body := "[" + strings.Repeat(`{"a":1},`, payload.MaxValues/10) + `{"a":1}]`
	if err := add(everyKind(t).Begin(model.Origin{}, 1), &model.Message{Body: []byte(body)}); !errors.Is(err, payload.ErrTooManyValues) {
		t.Errorf("got %v", err)
	}
}
