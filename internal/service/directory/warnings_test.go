package directory_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

func TestAnUnsafeRuleSetIsSavedWithAWarning(t *testing.T) {
	const file = `
clusters: [{name: main, nodes: ["localhost:9092"]}]
dispatchers: [{name: default, consumers: [{name: c, cluster: main, group_id: g, topics: [{topic: a, conversion: {rules: unsafe}}]}]}]
rules: [{name: unsafe, objects: [{table: app.orders, key: [id]}, {table: app.orders, key: [id], columns: {id: parent/id}}]}]`
	f := newFixture(t)
	expectWarning := func(warnings []model.Phrase, err error) {
		t.Helper()
		testenv.Require(t, err)
		if text := fmt.Sprint(warnings); len(warnings) != 1 || !strings.Contains(text, "unsafe") || !strings.Contains(text, "on_tombstone") {
			t.Fatalf("the warnings are %v", warnings)
		}
	}
	// The last time, nothing changes.
	for _, dryRun := range []bool{true, false, false} {
		applied, err := f.apply(file, directory.ApplyOptions{DryRun: dryRun})
		expectWarning(applied.Warnings, err)
	}
	d := f.load()
	expectWarning(f.Warnings(t.Context(), viewer, d.RuleSets[0]))
	expectWarning(f.Warnings(t.Context(), viewer, d.Consumers[0]))

	applied, err := f.apply(strings.Replace(file, "columns:", "on_tombstone: ignore, columns:", 1), directory.ApplyOptions{})
	if err != nil || len(applied.Changes) != 1 || len(applied.Warnings) > 0 {
		t.Fatalf("with on_tombstone: %+v, %v", applied, err)
	}
}
