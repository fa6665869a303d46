package directory_test

import (
	"strings"
	"testing"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

const (
	appHandlers = `
clusters: [{name: main, nodes: ["localhost:9092"]}]
dispatchers:
  - name: default
    consumers:
      - {name: first, cluster: main, group_id: g, topics: [{topic: a, handler: {module: app, method: append}}]}
      - {name: second, cluster: main, group_id: g, topics: [{topic: b, handler: {module: app, method: append}}]}
`
	appModule = `modules: [{name: app, url: "http://localhost/app"}]`
)

func requireBothConsumersNamed(t *testing.T, err error) {
	t.Helper()
	requireRefusal(t, err, model.Conflict, "")
	if !strings.Contains(err.Error(), "first, second") {
		t.Fatalf("%v does not name the consumers", err)
	}
}

func TestAModuleCannotTakeOverTheMessagesOfASQLHandler(t *testing.T) {
	f := newFixture(t)
	f.mustApply(appHandlers + strings.Replace(appModule, "name: app", "name: erp", 1))
	for _, file := range []string{appModule, appHandlers + appModule} {
		_, err := f.apply(file, directory.ApplyOptions{})
		requireBothConsumersNamed(t, err)
	}
	module := f.load().Modules[0]
	options := directory.SaveOptions{Seen: directory.VersionOf(module)}
	module.Name = "app"
	requireBothConsumersNamed(t, f.SaveModule(t.Context(), admin, module, options))

	// Dropping the function says that the change is meant.
	_, err := f.db.Exec(t.Context(), `drop function app.append`)
	testenv.Require(t, err)
	f.mustApply(appModule)
}

func TestDeletingAModuleCannotHandItsMessagesToASchema(t *testing.T) {
	f := newFixture(t)
	f.mustApply(appHandlers + appModule)
	f.mustApply(appHandlers + appModule)
	_, err := f.apply(appHandlers, directory.ApplyOptions{Prune: true})
	requireBothConsumersNamed(t, err)

	// The consumers follow a new name, so their messages go where they did.
	module := f.load().Modules[0]
	options := directory.SaveOptions{Seen: directory.VersionOf(module)}
	module.Name = "erp"
	testenv.Require(t, f.SaveModule(t.Context(), admin, module, options))
}
