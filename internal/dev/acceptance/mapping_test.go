package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// showYAML switches the rules editor to its other view.
func (b *browser) showYAML() {
	b.Helper()
	b.click("[value=yaml]")
	b.on("#yaml-editor.ready", "e")
}

// settle waits until the rules editor has been drawn for its last edit.
func (b *browser) settle() {
	b.Helper()
	b.on("html:not(:has(.htmx-request))", "e")
}

// pickField clicks a column's box, and then a field of the message's tree.
func (b *browser) pickField(column, path string) {
	b.Helper()
	b.click(column + " .mapped-path")
	b.click(fmt.Sprintf(".outline-field[data-field=%q]", path))
	b.settle()
}

const nestedOrder = `{"no": "A-17", "status": "P", "buyer": {"code": "c-2", "city": "Тверь"}, "sum": "12.5", "coupon": "none",
	"basket": {"items": [{"sku": "bolt", "n": 2}, {"sku": "nut", "n": 30}]}}`

func TestANestedMessageIsMappedToTwoTablesWithoutYAML(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.customers (id int primary key, ref text unique);
		insert into app.customers values (41, 'c-1'), (42, 'c-2');
		create table app.sales (number text primary key, state text not null, customer_id int, total numeric(12,2));
		create table app.sale_lines (sale text, line int, sku text, quantity int)`)
	r.createTopic("~t", 1)
	r.send(nestedOrder)
	r.apply(r.file(""))
	console := r.serve()
	b := r.signedInBrowser(console)
	sale := func(column string) string { return "#table-0 [data-column=" + column + "]" }
	line := func(column string) string { return "#table-0-0 [data-column=" + column + "]" }
	open := func(column string) {
		b.click(column + " > button")
		b.on(column+" #options", "e")
	}

	b.open(console.url + "/rules/new")
	b.fill("name", "rules", "topic", r.named("~t"))
	b.click("[value=load]")
	b.awaitText("#outline", "buyer", "Тверь", "items", "bolt")
	b.fill("table", "app.sales")
	b.click("[value=add-table]")
	b.awaitText(sale("state"), "needs a value")
	b.pickField(sale("number"), "no")
	r.equal("the key", b.on(sale("number")+" [type=checkbox]", "e.checked"), "true")
	b.pickField(sale("total"), "sum")
	b.awaitText(sale("total"), "12.50")

	b.pickField(sale("state"), "status")
	open(sale("state"))
	b.fill("options.map.0.from", "P", "options.map.0.to", "paid", "options.map.1.from", "N", "options.map.1.to", "new")
	b.awaitText(sale("state")+" .mapped-value", "paid")

	b.pickField(sale("customer_id"), "buyer/code")
	b.awaitText(sale("customer_id")+" .field-error", "c-2")
	open(sale("customer_id"))
	b.fill("options.table", "app.customers")
	b.on(`[name="options.by"] [value=ref]`, "e")
	b.awaitText(sale("customer_id")+" .field-error", "Choose the lookup's columns")
	b.fill("options.by", "ref", "options.take", "id")
	b.awaitText(sale("customer_id")+" .mapped-value", "42")

	b.fill("table", "app.sale_lines", "from", "0:basket/items")
	b.click("[value=add-table]")
	b.awaitText("#table-0-0", "No column links these rows", "bolt", "nut")
	open(line("sale"))
	b.fill("options.parent", "number", "tables.1.columns.1.path", "$index")
	b.pickField(line("quantity"), "basket/items/n")
	b.awaitText(line("quantity"), "30")
	r.equal("the unused fields", b.on("#outline", `[...e.querySelectorAll(":has(> [data-unused])")].map(f => f.dataset.field)`), "buyer/city,coupon")
	open(sale("customer_id"))
	b.click("[value=try]")
	b.awaitText("#trial", "would be processed", "app.sale_lines", "paid", "42")
	b.inspectAsItIs("mapping-en")

	// The YAML view marks a mistake at its line, and is not left until the text can be read.
	b.showYAML()
	mapped := b.on("#objects", "e.value")
	r.contains(mapped, "map: {P: paid, N: new}", "lookup: {table: app.customers, by: ref, take: id}", "parent: {sale: number}")
	marked := func() string {
		return b.on("#yaml-editor", `[...e.shadowRoot.querySelectorAll(".cm-line:has(.cm-lintRange-error)")].map(line => line.textContent.trim())`)
	}
	b.fill("objects", strings.Replace(mapped, "total: sum", "totl: sum", 1))
	r.awaitEqual("the marked line", marked, "totl: sum")
	r.equal("the first key", b.on("#yaml-editor", `e.shadowRoot.querySelector(".tok-propertyName").textContent`), "table")
	b.inspectAsItIs("mapping-yaml-en")
	b.fill("objects", mapped+"  colour: red\n")
	b.click("[value=mapping]")
	r.awaitEqual("the marked line", marked, "colour: red")

	// Neither switching nor mapping loses comments, blank lines, or the fields that only YAML has.
	typed := "# From the shop.\n\n" + strings.Replace(mapped, "total: sum", "total:   sum # In roubles.", 1) + "\n  when: {status: [P, N]}\n  mode: patch\n"
	b.fill("objects", typed)
	b.click("[value=mapping]")
	b.awaitText("#table-0", "Also set in YAML: mode, when")
	open(sale("state"))
	b.showYAML()
	r.equal("the YAML after switching", b.on("#objects", "e.value"), typed)
	b.click("[value=mapping]")
	b.pickField(line("sku"), "buyer/city")
	b.save("Saved: rule set")
	b.open(console.url + "/rules/1?view=yaml")
	r.contains(b.on("#objects", "e.value"), "# From the shop.\n", "total: sum # In roubles.\n", "\n\n  when: {status: [P, N]}", "mode: patch", `sku: "../../buyer/city"`)

	r.consume(`topics: [{topic: ~t, conversion: {rules: rules}}]`)
	r.tidemark("run ~g")
	r.expect(`select * from app.sales`, "A-17 paid 42 12.50")
	r.expect(`select * from app.sale_lines order by line`, "A-17 1 Тверь 2; A-17 2 Тверь 30")
}

func TestFaultsOfTheRulesEditor(t *testing.T) {
	r := onKfake(t)
	r.exec(`create table app.events (id int primary key, place bigint, raw text)`)
	r.createTopic("~t", 1)
	r.send(`{"id":1}`, `{"id":2}`, `{"id":3}`)
	const objects = `[{table: app.events, key: [id], columns: {id: id, place: $offset, raw: $body}}]`
	file := r.file(`rules: [{name: rules, objects: `+objects+`}]`, `topics: [{topic: ~t, conversion: {rules: rules}}]`)
	r.apply(file)
	r.tidemark("run ~g")
	console := r.serve()
	b := r.signedInBrowser(console)
	editor := console.url + "/rules/1?view=yaml"

	namedStep(r, b, "Try gives the row that processing gave", func(r *rig, b *browser) {
		b.open(editor)
		b.click("[value=load]")
		b.on("#body", `e.value.match("3")[0]`)
		b.click("[value=try]")
		tried := b.on("#trial tbody", `[...e.querySelectorAll("code")].map(cell => cell.textContent).join(" ")`)
		if stored := r.query(`select * from app.events where id = 3`); tried != stored {
			b.Errorf("Try gives %q, and the table has %q", tried, stored)
		}
	})
	namedStep(r, b, "Enter in the trial's key tries and does not save", func(r *rig, b *browser) {
		b.open(editor)
		b.fill("name", "renamed", "body", `{"id": 9}`)
		b.do(chromedp.SendKeys("#key", "k\r"))
		b.on("#trial, #notice .banner", "e")
		if name := r.query(`select name from tidemark.rule_sets`); name != "rules" {
			b.Fatalf("the rule set was saved as %s", name)
		}
		b.awaitText("#trial", "would be processed")
	})
	namedStep(r, b, "saved YAML keeps its comments, also through a file", func(r *rig, b *browser) {
		b.open(editor)
		typed := "# Ask Olga first.\n" + objects + " # All of it."
		b.fill("objects", typed)
		b.save("Saved: rule set")
		r.apply(file)
		b.open(editor)
		if got := b.on("#objects", "e.value"); got != typed {
			b.Errorf("got:\n%s", got)
		}
	})
	namedStep(r, b, "YAML that nests without end is refused", func(r *rig, _ *browser) {
		_, page := r.request(http.MethodPost, console.url+"/rules/new", "name=deep&objects="+url.QueryEscape(strings.Repeat("[", 2000)))
		r.contains(page, "1000 levels")
	})
}
