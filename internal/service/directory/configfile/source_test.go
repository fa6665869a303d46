package configfile

import (
	"strings"
	"testing"

	"tidemark/internal/model"
)

const commented = `# Orders from the shop.
- table: app.orders # the main table
  create: false
  when: {type: [created, updated]}
  columns:
    # In cents.
    total: {path: cents, sql: "value::numeric / 100"}
    state: status # a letter
    code: {path: code, map: {001: a, "#": null}}
    note: note # free text
# The log.
- {table: app.log} # everything
`

const spacedOut = `# Orders.

- table: a

  columns:
    id: x

    # As it is shown.

    name: y
    total:
      path: t
      sql: |
        1 +

        2

    unit: u


# The log.
- table: b

- {table: d}
`

func TestRewritingRulesChangesOnlyWhatDiffers(t *testing.T) {
	const state, note = 2, 1 // Columns are sorted by name.
	for name, test := range map[string]struct {
		source string
		change func([]model.ObjectRule) []model.ObjectRule
		want   string
	}{
		"nothing": {"\n-   {table:   a}\n\n# b", func(r []model.ObjectRule) []model.ObjectRule { return r }, "\n-   {table:   a}\n\n# b"},
		"a column gets a map": {commented, func(r []model.ObjectRule) []model.ObjectRule {
			r[0].Columns[state].Map = map[string]*string{"P": new("paid")}
			return r
		}, strings.Replace(commented, "state: status", "state: {path: status, map: {P: paid}}", 1)},
		"a column is cleared": {commented, func(r []model.ObjectRule) []model.ObjectRule {
			r[0].Columns = append(r[0].Columns[:note], r[0].Columns[note+1:]...)
			return r
		}, strings.Replace(commented, "    note: note # free text\n", "", 1) + "# free text\n"},
		"blank lines stay": {spacedOut, func(r []model.ObjectRule) []model.ObjectRule {
			r[0].Columns[1].Path = "z"
			r[1].Table = "c"
			return r
		}, strings.NewReplacer("name: y", "name: z", "table: b", "table: c").Replace(spacedOut)},
		"the first rule is removed": {"- {table: a}\n# Second.\n- {table: b}\n", func(r []model.ObjectRule) []model.ObjectRule { return r[1:] }, "# Second.\n- {table: b}\n"},
		"an anchor is edited": {"- {table: a, columns: &c {id: x}} # one\n- {table: b, columns: *c}\n", func(r []model.ObjectRule) []model.ObjectRule {
			r[0].Columns[0].Path = "z"
			return r
		}, "- table: a\n  columns:\n    id: z\n- table: b\n  columns:\n    id: x\n# one\n"},
	} {
		rules, err := ParseObjects(test.source)
		if err != nil {
			t.Fatal(name, err)
		}
		if got := RewriteObjects(test.source, test.change(rules)); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestPartsAndMistakesOfASourceHaveLines(t *testing.T) {
	lines := LinesOf(commented)
	if column, rule := lines.Of(model.RulePlace{0}, "state"), lines.Of(model.RulePlace{1, 3}, "id"); column != 8 || rule != 12 {
		t.Errorf("got lines %d and %d", column, rule)
	}
	_, err := ParseObjects("- table: a\n  colums: {}")
	if line, cause := LineIn(model.PhraseOf(err)); line != 2 || !strings.Contains(cause.String(), "colums") {
		t.Errorf("got line %d: %v", line, cause)
	}
}

func TestRulesThatNestWithoutEndAreRefused(t *testing.T) {
	for _, level := range []string{"[", "{a: ", "- "} {
		if _, err := ParseObjects(strings.Repeat(level, 2000)); err == nil || !strings.Contains(err.Error(), "1000 levels") {
			t.Errorf("%q: got %v", level, err)
		}
	}
}
