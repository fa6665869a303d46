package sink_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/internal/convert/sink"
	"tidemark/internal/model"
	"tidemark/internal/service/directory/configfile"
)

func TestADraftWorksOnItsOwnSampleAndMarksItsGuesses(t *testing.T) {
	r := newRig(t, `
		create table app.orders (id bigint primary key, customer_id int, city text, paid_at timestamptz, due date, took interval, status int, sku text, tags text[], extra jsonb);
		create table app.lines (order_id bigint references app.orders, line int, sku text, shipped_at timestamptz, primary key (order_id, line))`, `[]`)
	for _, c := range []struct{ key, body, rule, guesses string }{
		{
			body:    `{"customer":{"id":7,"city":"Тверь"},"orderId":1,"paidAt":1700000000123,"due":19675,"tookMs":5,"took":90,"status":"new"}`,
			rule:    `key: [id], columns: {city: customer/city, customer_id: customer/id, due: {path: due, epoch: days}, id: orderId, paid_at: {path: paidAt, epoch: ms}, took: {path: took, epoch: s}}}`,
			guesses: "column id is taken from orderId; column city is taken from customer/city; the unit of paidAt is taken to be ms; the unit of due is taken to be days; the unit of took is taken to be s",
		},
		{
			key: "2", body: `{"customer":{"id":7}}`,
			rule: `key: [id], columns: {customer_id: customer/id, id: $key}}`, guesses: "column id is taken from $key",
		},
		{
			body:    `{"id":3,"tags":["a"],"extra":{"k":1},"lines":[{"sku":"a","shippedAt":1700000000},{"sku":"b"}]}`,
			rule:    `columns: {extra: extra, id: id, tags: tags}, rows: [{path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, shipped_at: {path: shippedAt, epoch: s}, sku: sku}}]}`,
			guesses: "the rows of app.lines are taken from lines; the unit of lines/shippedAt is taken to be s; column line is taken from $index",
		},
		{
			body: `{"id":"event-1","data":{"id":4}}`,
			rule: `key: [id], columns: {id: data/id}}`, guesses: "column id is taken from data/id",
		},
		{
			body: `<orders><order id="5"><city>a</city></order><order id="6"><city>b</city></order></orders>`,
			rule: `{type: order, table: app.orders, key: [id], columns: {city: city, id: "@id"}}`,
		},
	} {
		draft, err := sink.DraftRule(t.Context(), r.db, "app.orders", []byte(c.key), []byte(c.body))
		r.check(err)
		r.contains(configfile.FormatObjectInline(draft.Rule), c.rule)
		var guesses []string
		for _, guess := range draft.Guesses {
			guesses = append(guesses, guess.String())
		}
		r.equal("guesses", strings.Join(guesses, "; "), c.guesses)
		r.rules.Objects = []model.ObjectRule{draft.Rule}
		r.sendMessages(model.Message{Key: []byte(c.key), Body: []byte(c.body)})
		r.process()
	}
	r.equal("failures", r.failures(), "")
	r.expect(`select id, count(line) from app.orders left join app.lines on order_id = id group by 1 order by 1`, "1 0; 2 0; 3 2; 4 0; 5 0; 6 0")

	draft, err := sink.DraftRule(t.Context(), r.db, "app.orders", nil, []byte(`{"customer":{"id":7}}`))
	r.check(err)
	r.equal("a draft with no key", fmt.Sprint(draft.Rule.Key, draft.Guesses), "[] [no field was found for the key (id), so the rule only inserts]")
	_, err = sink.DraftRule(t.Context(), r.db, "app.orders", nil, []byte(`{"other":1}`))
	r.contains(fmt.Sprint(err), "no field of the message matches")
}

func TestADraftReadsEnterpriseData(t *testing.T) {
	r := newRig(t, invoiceTables, `[]`)
	body := exchangeMessage(partnerXML(1), invoiceXML(10, "12.55", "3"))
	draft, err := sink.DraftRule(t.Context(), r.db, "app.invoices", nil, []byte(body))
	r.check(err)
	r.contains(configfile.FormatObjectInline(draft.Rule), "type: Документ.РеализацияТоваровУслуг", "key: [ref]", "ref: КлючевыеСвойства/Ссылка", "path: Товары/Строка", "line: $index")
	r.rules.Objects = []model.ObjectRule{draft.Rule}
	r.sendBodies(body)
	r.process()
	r.expect(`select number, line, price from app.invoices join app.lines on invoice = ref order by line`, "Ё-000017 1 12.55; Ё-000017 2 3")
}

func TestADraftLeavesOutANumberThatIsNoLikelyDate(t *testing.T) {
	r := newRig(t, `create table app.orders (id int primary key, created_at timestamptz, due date)`, `[]`)
	for _, number := range []string{"20260302", "202603021015", "20260302101530", "0"} {
		draft, err := sink.DraftRule(t.Context(), r.db, "app.orders", nil, fmt.Appendf(nil, `{"id":1,"createdAt":%s,"due":%[1]s}`, number))
		r.check(err)
		r.equal("unfilled", fmt.Sprint(draft.Unfilled), "[created_at due]")
		r.contains(fmt.Sprint(draft.Guesses), "column created_at is left out", "column due is left out")
	}
}
