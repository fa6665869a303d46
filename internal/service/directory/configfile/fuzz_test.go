package configfile

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"tidemark/internal/model"
)

// FuzzConditions checks that conditions are read the same once they are written out, both those that a person has
// typed and one that compares with any text at all.
func FuzzConditions(f *testing.F) {
	for _, seed := range []string{`{a/b: [1.10, null, "x y"], $op: 'it''s'}`, "state: да\nkind:\n  - &k 007\n  - *k", `{a: "$${B}\u00e9\t"}`, "a: |\n  text\n", "a: !!str 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		typed, _ := ParseConditions(source)
		all := [][]model.Condition{typed}
		if value := composed(text(source)); model.IsText([]byte(source)) {
			all = append(all, []model.Condition{{Path: "a", Values: []*string{&value}}})
		}
		for _, conditions := range all {
			written := FormatConditions(conditions)
			if again, err := ParseConditions(written); len(conditions) > 0 && (err != nil || !reflect.DeepEqual(again, conditions)) {
				t.Fatalf("%q is written as %q, and then as %q, %v", source, written, FormatConditions(again), err)
			}
		}
	})
}

// FuzzRules checks that rules which are read are read the same once they are written out.
func FuzzRules(f *testing.F) {
	f.Add("- table: app.items\n  key: [id]\n  when: {state: [a, null]}\n  delete_when: gone\n  columns:\n    id: Ref\n    n: {path: a/b, default: 0, map: {да: 1, '': null}}\n")
	f.Add("[{type: T, table: t, rows: [{path: s, table: u, parent: {owner: id}, columns: {v: {sql: \"lower(value)\", required: yes}}}]}]")
	f.Fuzz(func(t *testing.T, source string) {
		rules, err := ParseObjects(source)
		if err != nil || len(rules) == 0 {
			return
		}
		written := FormatObjects(rules)
		again, err := ParseObjects(written)
		got, _ := json.Marshal(again) // Rules are stored as JSON, which does not tell an empty list from none.
		want, _ := json.Marshal(rules)
		if err != nil || string(got) != string(want) {
			t.Fatalf("%q is written as %q: %v\n got: %s\nwant: %s", source, written, err, got, want)
		}
	})
}

// FuzzFile checks that a configuration file which is read is written the same after another reading.
func FuzzFile(f *testing.F) {
	f.Add("clusters:\n  - name: &n main\n    nodes: [a:9092]\n    parameters: {client.id: *n}\nmodules:\n  - {name: m, url: u, rate: 0.5, success_when: {ok: true}}\n")
	f.Add(`{"rules": [{"name": "r", "objects": [{"table": "t", "key": ["id"]}]}]}`)
	f.Fuzz(func(t *testing.T, source string) {
		var written [2]strings.Builder
		for i := range written {
			file, err := Read(strings.NewReader(source), Options{})
			if err != nil && i == 0 {
				return
			}
			if err == nil {
				err = file.Write(&written[i])
			}
			if err != nil {
				t.Fatalf("%q: %v", source, err)
			}
			source = written[i].String()
		}
		if written[0].String() != written[1].String() {
			t.Fatalf("%q is then written as %q", written[0].String(), written[1].String())
		}
	})
}
