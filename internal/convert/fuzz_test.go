package convert

import (
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/payload"
	"tidemark/internal/store"
)

// everyKind is a plan with each kind of column, by name and by path, and a section.
func everyKind(t testing.TB) *Plan {
	t.Helper()
	text := store.Type{Name: "text", IsText: true, Delimiter: ','}
	record := store.Type{Delimiter: ',', Fields: []store.Column{{Name: "a", Base: text}, {Name: "b", Base: store.Type{Element: &text}}}}
	table := store.Table{Columns: []store.Column{{Name: "a", Base: text}, {Name: "list", Base: store.Type{Element: &record}}}}
	for name := range kinds {
		table.Columns = append(table.Columns, store.Column{Name: name, Base: store.Type{Name: name}})
	}
	byName, byPath := &target{table: table, key: []int{0}, upserts: true}, &target{table: table}
	err := cmp.Or(byName.matchByName(time.UTC), byPath.mapColumns([]model.ColumnRule{
		{Column: "a", Path: "../../a"}, {Column: "list", Path: "b/a"}, {Column: "date", Path: "@d", Epoch: "ms"}, {Column: "jsonb", Path: "."},
	}, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	rows := &section{target: byPath, from: source{steps: []string{"s", "row"}}}
	return &Plan{Decoder: payload.Decoder{Encoding: payload.UTF8()}, regroups: true, objects: []*object{{target: byName, sections: []*section{rows}, deleteWhen: &source{steps: []string{"gone"}}}}}
}

// FuzzConversion checks that any message gives either rows that PostgreSQL's text can hold, or an error and none.
func FuzzConversion(f *testing.F) {
	for _, seed := range []string{
		`{"a":"k","int8":1e3,"list":[{"a":"\"","b":[["x"],null]}],"hstore":{"k":null},"bytea":"AA==","s":{"row":[{"@d":1.5,"b":[{"a":{}}]}]}}`,
		`<o a="k"><timestamptz>2026-01-01 10:00</timestamptz><xml><i/></xml><list><a/></list><s><row d="-1"><b><a><a/></a></b></row></s></o>`,
		`{"#type":"ObjectDeletion","#value":{"Ref":{"#type":"r","#value":"k"}}}`, `{"a":1,"gone":true}`,
		`<Message><Body><УдалениеОбъекта><a><b>k</b></a></УдалениеОбъекта></Body></Message>`,
	} {
		f.Add([]byte(`{"a":1}`), []byte(seed))
	}
	plan := everyKind(f)
	f.Fuzz(func(t *testing.T, key, body []byte) {
		for _, message := range []model.Message{{Key: key, Body: body}, {Key: key}} {
			rows := plan.Begin(model.Origin{}, 1)
			if err := rows.Add(&message); (err == nil) != (len(rows.regrouped()) > 0) {
				t.Errorf("%d rows, and the error %v", len(rows.rows), err)
			}
			for _, c := range rows.cells {
				if !model.IsText(c.text) {
					t.Errorf("the cell %q is not text", c.text)
				}
			}
		}
	})
}

func TestAMessageOfTooManyCellsFails(t *testing.T) {
	body := "[" + strings.Repeat(`{"a":1},`, payload.MaxValues/10) + `{"a":1}]`
	if err := everyKind(t).Begin(model.Origin{}, 1).Add(&model.Message{Body: []byte(body)}); !errors.Is(err, payload.ErrTooManyValues) {
		t.Errorf("got %v", err)
	}
}
