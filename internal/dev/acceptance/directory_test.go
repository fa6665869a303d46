package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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

func TestApplyReadsAFileAndFillsInTheEnvironment(t *testing.T) {
	r := onKfake(t)
	path := filepath.Join(t.TempDir(), "exchange.yaml")
	r.check(os.WriteFile(path, []byte(`clusters: [{name: main, nodes: ["kafka.invalid:9092"], parameters: {client.id: "${PATH}"}}]`), 0o600))
	r.tidemark("apply -f " + path)
	r.equal("client.id", r.query(`select parameters->0->>'value' from tidemark.clusters`), r.unnamed(os.Getenv("PATH")))
	r.refused(r.try("apply -f -", `dispatchers: [{name: "${TIDEMARK_NOT_SET}"}]`), "line 1: the environment variable TIDEMARK_NOT_SET is not set")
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
