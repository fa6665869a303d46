package form

import (
	"strings"
	"testing"

	"tidemark/internal/model"
	"tidemark/internal/service/trial"
)

func TestDraftingTwiceAddsOneRuleAndKeepsItsEdits(t *testing.T) {
	draft := trial.Draft{
		Rule:    model.ObjectRule{Table: "app.orders", Columns: []model.ColumnRule{{Column: "id", Path: "orderId"}}},
		Guesses: []model.Phrase{model.Verbatim("a name\nwith a break")},
	}
	f := RuleSet{Objects: "[{table: app.other}]"}
	press := func() {
		t.Helper()
		if err := f.AddDraft(draft, model.Phrase.String); err != nil {
			t.Fatal(err)
		}
		if rules, err := f.Model(); err != nil || len(rules.Objects) != 2 {
			t.Fatalf("got %v from:\n%s", err, f.Objects)
		}
	}
	press()
	once := f.Objects
	press()
	if f.Objects != once || !strings.Contains(once, "# A guess, to be checked: a name with a break\n") {
		t.Errorf("got:\n%s\nand then:\n%s", once, f.Objects)
	}
	f.Objects = strings.Replace(f.Objects, "orderId", "number", 1)
	press()
	press()
	if !strings.Contains(f.Objects, "id: number") || strings.Count(f.Objects, "There is already a rule") != 1 {
		t.Errorf("got:\n%s", f.Objects)
	}
}
