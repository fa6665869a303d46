package directory_test

import (
	_ "embed"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// fullFile uses every kind of entry. Its clusters and its module are never connected to.
//
//go:embed testdata/full.yaml
var fullFile string

// password is every secret in fullFile.
const password = "s3cret-пароль"

func TestAFileAsPeopleSaveItGivesTheSameDirectory(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	crlf := strings.ReplaceAll(fullFile, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	testenv.Require(t, err)
	for name, saved := range map[string]string{
		"BOM":                 "\uFEFF" + fullFile,
		"CRLF":                crlf,
		"UTF-16":              utf16,
		"CR":                  strings.ReplaceAll(fullFile, "\n", "\r"),
		"й as two characters": strings.ReplaceAll(fullFile, "й", "и\u0306"),
		"document marks":      "---\n" + fullFile + "...\n",
		"no last newline":     strings.TrimSpace(fullFile),
		"trailing spaces":     strings.ReplaceAll(fullFile, "\n", "  \n"),
	} {
		applied, err := f.apply(saved, directory.ApplyOptions{Prune: true})
		if err != nil || len(applied.Changes) > 0 || len(applied.Spared) > 0 {
			t.Errorf("%s: %+v, %v", name, applied, err)
		}
	}
}

func TestABadFileIsRefusedWholeWithItsCause(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct{ from, to, cause string }{
		{"order: key", "ordre: key", `line 16: unknown field "ordre"`},
		{"order: key", "order: any", "order: any is not allowed; choose from: partition, strict, key"},
		{"threads: 8", "threads: many", "line 11: many is not a whole number"},
		{"threads: 8", "threads: 257", "257 is not a number from 1 to 256"},
		{password, `"${TIDEMARK_NOT_SET}"`, "line 5: the environment variable TIDEMARK_NOT_SET is not set"},
		{"linger.ms: 5", "sesion.timeout.ms: 5", "the nearest is session.timeout.ms"},
		{"linger.ms: 5", "auto.offset.reset: earliest", "use the topic's start"},
		{"linger.ms: 5", "enable.auto.commit: true", "publish_positions"},
		{"linger.ms: 5", "group.id: x", "use the field group_id"},
		{"linger.ms: 5", "session.timeout.ms: 0", "session.timeout.ms"},
		{"kafka2.invalid:9092", "kafka2", "node kafka2 is not host:port"},
		{"*/5 * * * *", "sometimes", "schedule sometimes gives no run time"},
		{"method: append", "method: absent", "function app.absent(tidemark.message) does not exist"},
		{"table: app.orders", "table: app.absent", "table app.absent does not exist"},
		{"key: [id]", "key: [note]", "needs a primary key or unique index on exactly (note)"},
		{"Windows-1251", "klingon", "encoding klingon is unknown"},
		{"topic: orders", "topic: payments", "topic payments appears twice"},
		{"mode: patch", "mode: merge", "merge is not allowed; choose from: put, patch"},
		{"default: 0", "defualt: 0", `unknown field "defualt"`},
		{"default: 0", "epoch: ms", "epoch applies only to a timestamp, a date, a time or an interval"},
		{"parent: {partition: id}, ", "", "add id to its parent field"},
		{"https://erp.invalid", "https://me:pass@erp.invalid", "a login belongs in the Authorization header"},
		{"timeout: 5s", "timeout: soon", "such as 30s"},
		{"stock/levels", "../admin", "is not a path under the module's address"},
		{"Content-Type:", "Idempotency-Key:", "cannot be sent as a header"},
		{"Обмен", "\xce\xe1\xec\xe5\xed", "save it as UTF-8"},
		{fullFile, "", "the file is empty"},
		{fullFile, strings.Repeat("#", 10<<20+1), "larger than 10 MiB"},
	} {
		_, err := f.apply(strings.Replace(fullFile, c.from, c.to, 1), directory.ApplyOptions{})
		if err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
	if clusters := f.load().Clusters; len(clusters) > 0 {
		t.Errorf("clusters were saved: %v", clusters)
	}
	if authors := f.journalAuthors(); authors != "" {
		t.Errorf("the journal has entries by %s", authors)
	}
}

func TestConsumersThatShareATopicMustAgree(t *testing.T) {
	f := newFixture(t)
	_, err := f.apply(`
clusters: [{name: main, nodes: ["kafka.invalid:9092"]}]
dispatchers:
  - name: d
    consumers:
      - {name: c, cluster: main, group_id: g, topics: [{topic: t, handler: {module: app, method: append}}]}
      - {name: other, cluster: main, group_id: g, order: strict, topics: [{topic: t, handler: {module: app, method: append}}]}`,
		directory.ApplyOptions{})
	if err == nil || !strings.Contains(err.Error(), "consumer other shares this topic") {
		t.Errorf("got %v", err)
	}
}

func TestAnEditThatChangesNothingLeavesTheRevision(t *testing.T) {
	f := newFixture(t)
	f.mustApply(fullFile)
	revision := f.load().Revision

	f.mustApply(fullFile)
	applied, err := f.apply("dispatchers: [{name: another}]", directory.ApplyOptions{DryRun: true})
	testenv.Require(t, err)
	if len(applied.Changes) != 1 || applied.Changes[0].Action != directory.Created {
		t.Errorf("the dry run reports %+v", applied.Changes)
	}
	if d := f.load(); d.Revision != revision || d.Dispatcher("another") != nil {
		t.Errorf("the directory has changed: %+v", d)
	}
}

func TestOnlyAnAdministratorExports(t *testing.T) {
	f := newFixture(t)
	_, err := f.Export(t.Context(), operator)
	requireRefusal(t, err, model.Forbidden, "")
}
