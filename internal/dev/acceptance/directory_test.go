package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const password = "s3cret-пароль"

// fullFile uses every kind of entry. Its cluster is never connected to.
const fullFile = `# Обмен с ERP
clusters:
  - name: "007"
    nodes: ["kafka1.invalid:9092", "kafka2.invalid:9092"]
    parameters: &login {security.protocol: SASL_SSL, sasl.mechanisms: SCRAM-SHA-512, sasl.username: erp, sasl.password: ` + password + `}
  - {name: spare, nodes: ["kafka3.invalid:9092"], parameters: *login}
buses:
  - {name: erp, cluster: 007, group_id: erp-group, schedule: "*/5 * * * *", past_end: beginning}
dispatchers:
  - name: default
    processing_threads: 8
    consumers:
      - name: "продажи: a/b #1 $${x}"
        cluster: 007
        group_id: erp-group
        order: key
        parameters: {linger.ms: 5}
        topics:
          - {topic: payments, start: 2026-03-02 09:00, encoding: Windows-1251, handler: {module: app, method: append}}
          - {topic: orders, conversion: {rules: orders, format: "http://v8.1c.ru/"}}
          - {topic: stock, handler: {module: warehouse, method: stock/levels}}
modules:
  - {name: warehouse, url: "https://erp.invalid/hs/kafka", timeout: 5s, headers: {authorization: ` + password + `, Content-Type: text/xml}}
rules:
  - name: orders
    timezone: Europe/Moscow
    objects:
      - {table: app.orders, key: [id], columns: {id: Номер, note: $header/note}}
      - type: Документ.ВнутреннийЗаказ
        table: app.orders
        key: [id]
        mode: patch
        delete_when: Пометка
        columns:
          id: {path: "@id", default: 0}
          note: {path: ../Свойства/Вид, map: {001: "a, b", Новый: new, true: "1.10", "x: y": null}}
        rows:
          - {path: Товары/Строка, table: app.calls, parent: {partition: id}, columns: {kafka_offset: $index, key: {default: ""}}}
`

func withOrdersTable(t *testing.T) *rig {
	t.Helper()
	r := onKfake(t)
	r.exec(`create table app.orders (id int primary key, note text)`)
	return r
}

func TestExportAndApplyMakeARoundTrip(t *testing.T) {
	r := withOrdersTable(t)
	r.contains(r.succeeds(r.try("apply --dry-run -f -", fullFile)), "Created: cluster 007", "dry run")
	r.expect(`select count(*) from tidemark.clusters`, "0")

	printed := r.apply(fullFile)
	r.contains(printed, "Created: bus erp", "Created: consumer продажи: a/b #1 ${x}", "parameter linger.ms (no effect): 5")
	exported := r.tidemark("export")
	r.contains(exported, `"001": "a, b"`, "Content-Type: text/xml", "idempotent: false")
	r.equal("the same file again", r.apply(fullFile), "No changes.\n")
	r.equal("the export", r.succeeds(r.try("apply --prune -f -", exported)), "No changes.\n")
	r.expect(`select started from tidemark.buses`, "f")

	changed := r.apply(strings.ReplaceAll(strings.Replace(fullFile, "threads: 8", "threads: 3", 1), password, password+"2"))
	r.contains(changed, "processing_threads: 8 -> 3", "sasl.password: ******** -> ********")
	for _, shown := range []string{printed, exported, changed, r.tidemark("journal --json"), r.query(`select c::text from tidemark.clusters c`)} {
		if strings.Contains(shown, "s3cret") {
			t.Errorf("the password shows in:\n%s", shown)
		}
	}
}

func TestAFileAsPeopleSaveItGivesTheSameDirectory(t *testing.T) {
	r := withOrdersTable(t)
	r.apply(fullFile)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(fullFile, "\n", "\r\n"))
	r.check(err)
	for name, saved := range map[string]string{
		"BOM": "\uFEFF" + fullFile, "CRLF": strings.ReplaceAll(fullFile, "\n", "\r\n"), "UTF-16": utf16, "CR": strings.ReplaceAll(fullFile, "\n", "\r"),
		"й as two characters": strings.ReplaceAll(fullFile, "й", "и\u0306"),
		"document marks":      "---\n" + fullFile + "...\n", "no last newline": strings.TrimSpace(fullFile), "trailing spaces": strings.ReplaceAll(fullFile, "\n", "  \n"),
	} {
		path := filepath.Join(t.TempDir(), "exchange.yaml")
		r.check(os.WriteFile(path, []byte(saved), 0o600))
		r.equal(name, r.tidemark("apply --prune -f "+path), "No changes.\n")
	}
}

func TestABadFileIsRefusedWholeWithItsCause(t *testing.T) {
	r := withOrdersTable(t)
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
		{"linger.ms: 5", "session.timeout.ms: 1", "the parameters do not fit together"},
		{"kafka2.invalid:9092", "kafka2", "node kafka2 is not host:port"},
		{"*/5 * * * *", "sometimes", "schedule sometimes gives no run time"},
		{"method: append", "method: absent", "function app.absent(tidemark.message) does not exist"},
		{"table: app.orders", "table: app.absent", "table app.absent does not exist"},
		{"key: [id]", "key: [note]", "needs a primary key or unique index on exactly (note)"},
		{"Windows-1251", "klingon", "encoding klingon is unknown"},
		{"topic: orders", "topic: payments", "topic payments appears twice"},
		{"mode: patch", "mode: merge", "merge is not allowed; choose from: put, patch"},
		{"default: 0", "defualt: 0", `unknown field "defualt"`},
		{"default: 0", "epoch: ms", "epoch applies only to a timestamp or a date"},
		{"parent: {partition: id}, ", "", "add id to its parent field"},
		{"https://erp.invalid", "https://me:pass@erp.invalid", "a login belongs in the Authorization header"},
		{"timeout: 5s", "timeout: soon", "such as 30s"},
		{"stock/levels", "../admin", "is not a path under the module's address"},
		{"Content-Type:", "Idempotency-Key:", "cannot be sent as a header"},
		{"Обмен", "\xce\xe1\xec\xe5\xed", "save it as UTF-8"},
		{fullFile, "", "the file is empty"},
		{fullFile, strings.Repeat("#", 10<<20+1), "larger than 10 MiB"},
	} {
		r.refused(r.try("apply -f -", strings.Replace(fullFile, c.from, c.to, 1)), c.cause)
	}
	r.expect(`select (select count(*) from tidemark.clusters), (select count(*) from tidemark.journal)`, "0 0")
}

func TestSecretsNeedTheKeyThatSealedThem(t *testing.T) {
	r := withOrdersTable(t)
	r.apply(fullFile)
	r.dataDir = t.TempDir()
	r.contains(r.try("positions erp", "").err, "does not have the key", "TIDEMARK_SECRET_KEY")
	r.contains(r.apply(fullFile), "sasl.password: ******** -> ********")
}

func TestPruningSparesPositionsAndUnfinishedMessages(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.send("a")
	r.consume("processing_blocked: true, "+appends, "name: idle, group_id: ~idle, "+appends)
	r.tidemark("run ~g")

	const nothing = "dispatchers: [{name: d}]"
	r.refused(r.try("apply --prune -f -", nothing), "consumer c: it has unfinished messages from topic ~t")
	r.refused(r.try("apply -f -", r.file("", "group_id: ~other, "+appends)), "unfinished messages")
	r.tidemark("unblock c --processing")
	r.tidemark("run ~g")
	r.contains(r.succeeds(r.try("apply --prune -f -", nothing)), "Deleted: consumer c", "Deleted: bus ~idle", "Kept: bus ~g")
	r.expect(`select position from tidemark.current_positions`, "1")
}

func TestConsumersThatShareATopicMustAgree(t *testing.T) {
	r := onKfake(t)
	r.refused(r.try("apply -f -", r.file("", appends, "name: other, order: strict, "+appends)), "consumer other shares this topic")
}

func TestWrongUsageExitsWithTwoAndARefusalWithOne(t *testing.T) {
	r := onKfake(t)
	r.consume(appends)
	for _, line := range []string{
		"nonsense", "run", "run a b", "run ~g --patience 0s", "run ~g --nonsense", "apply", "block c", "inbox", "inbox list", "inbox retry", "inbox skip --consumer c --status processed",
		"inbox list --consumer c --status lost", "inbox list --consumer c --id 7", "inbox skip --consumer c --contains=", "status a b", "demo --listen 0.0.0.0:0",
		"reset ~g --to-earliest", "reset ~g --all-topics", "reset ~g --all-topics --to-earliest --to-latest", "reset ~g --all-topics --to-offset x",
		"reset ~g --topic ~t:a --to-latest", "reset ~g --all-topics --by-duration P1W", "user", "user add x", "user add x --role king",
	} {
		if got := r.try(line, ""); got.status != 2 || !strings.Contains(got.err, "--help") {
			t.Errorf("%s: %+v", line, got)
		}
	}
	r.contains(r.try("messages main", "").err, "give the TOPIC")
	r.contains(r.try("reset ~g --all-topics --to-datetime 2026-03-02 14:00", "").err, `"14:00" is one argument too many`)
	r.refused(r.try("start absent", ""), "there is no bus named absent; choose from: ~g")
	r.refused(r.try("block absent --reading", ""), "there is no consumer named absent")
	r.refused(r.try("apply -f absent.yaml", ""), "absent.yaml")
}
