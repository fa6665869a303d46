package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding"
)

const (
	enterpriseData = "http://v8.1c.ru/edi/edi_stnd/EnterpriseData/"
	invoiceTables  = `
		create table app.partners (ref uuid primary key, name text);
		create table app.invoices (ref uuid primary key, number text, date timestamptz, total numeric(12,2), partner uuid references app.partners);
		create table app.lines (invoice uuid references app.invoices, line int, quantity numeric, price numeric, primary key (invoice, line))`
	invoiceRules = `
rules:
  - name: rules
    timezone: Europe/Moscow
    objects:
      - {type: Справочник.Контрагенты, table: app.partners, key: [ref], columns: {ref: КлючевыеСвойства/Ссылка, name: КлючевыеСвойства/Наименование}}
      - type: Документ.РеализацияТоваровУслуг
        table: app.invoices
        key: [ref]
        deletion_type: РеализацияСсылка
        columns: {ref: КлючевыеСвойства/Ссылка, number: КлючевыеСвойства/Номер, date: КлючевыеСвойства/Дата, total: Сумма, partner: Контрагент/Ссылка}
        rows: [{path: Товары/Строка, table: app.lines, parent: {invoice: ref}, columns: {line: $index, quantity: Количество, price: Цена}}]`
)

func guid(n int) string { return fmt.Sprintf("6f1d2c30-1111-4a4a-9b9b-%012d", n) }

func exchangeMessage(objects ...string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<Message xmlns:msg="http://www.1c.ru/SSL/Exchange/Message">
  <msg:Header><msg:Format>` + enterpriseData + `1.8</msg:Format></msg:Header>
  <Body xmlns="` + enterpriseData + `1.8">` + strings.Join(objects, "\n") + "</Body>\n</Message>"
}

func partnerXML(n int) string {
	return `<Справочник.Контрагенты><КлючевыеСвойства><Ссылка>` + guid(n) + `</Ссылка><Наименование>Ёлка &amp; сыновья</Наименование></КлючевыеСвойства></Справочник.Контрагенты>`
}

func invoiceXML(n int, prices ...string) string {
	lines := ""
	for _, price := range prices {
		lines += "<Строка><Количество>10</Количество><Цена>" + price + "</Цена></Строка>"
	}
	return `<Документ.РеализацияТоваровУслуг>
  <КлючевыеСвойства><Ссылка>` + guid(n) + `</Ссылка><Дата>2026-03-02T09:15:00</Дата><Номер>Ё-000017</Номер></КлючевыеСвойства>
  <Сумма>125.5</Сумма><Контрагент><Ссылка>` + guid(1) + `</Ссылка></Контрагент><Товары>` + lines + `</Товары>
</Документ.РеализацияТоваровУслуг>`
}

func deletionXML(leaf string, n int) string {
	return fmt.Sprintf(`<УдалениеОбъекта><СсылкаНаОбъект><СсылкаНаОбъект><%s>%s</%[1]s></СсылкаНаОбъект></СсылкаНаОбъект></УдалениеОбъекта>`, leaf, guid(n))
}

func withInvoices(t *testing.T, consumer string) *rig {
	t.Helper()
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(invoiceTables)
	r.apply(r.file(invoiceRules, consumer))
	return r
}

func (r *rig) encoded(codec encoding.Encoding, text string) string {
	r.Helper()
	encoded, err := codec.NewEncoder().String(text)
	r.check(err)
	return encoded
}

func (r *rig) sendBodies(bodies ...string) {
	r.Helper()
	var built []*kgo.Record
	for _, body := range bodies {
		built = append(built, &kgo.Record{Value: []byte(body)})
	}
	r.produce(built...)
}

func TestEnterpriseDataReplacesSectionsAndDeletes(t *testing.T) {
	t.Parallel()
	for _, batch := range []string{"1", "5000"} {
		t.Run("batches of "+batch, func(t *testing.T) {
			r := withInvoices(t, `parameters: {max.poll.records: `+batch+`}, topics: [{topic: ~t, conversion: {rules: rules, format: "`+enterpriseData+`"}}]`)
			r.sendBodies(
				exchangeMessage(partnerXML(1), partnerXML(2), invoiceXML(10, "1", "2", "3"), invoiceXML(11, "4"), invoiceXML(12, "5")),
				strings.ReplaceAll(exchangeMessage(invoiceXML(10, "6"), invoiceXML(12)), "1.8", "1.17"),
				exchangeMessage(deletionXML("РеализацияСсылка", 11), deletionXML("КонтрагентыСсылка", 2)),
				exchangeMessage(partnerXML(3), invoiceXML(13, "free")),
				exchangeMessage(), exchangeMessage("<Справочник.Валюты/>", deletionXML("ВалютыСсылка", 1)),
				strings.ReplaceAll(exchangeMessage(partnerXML(4)), enterpriseData, "urn:other/"))
			r.tidemark("run ~g")
			r.expect(`select right(ref::text, 2), line, price from app.invoices left join app.lines on invoice = ref order by 1, 2`, "10 1 6; 12 NULL NULL")
			r.expect(`select right(ref::text, 1) from app.partners`, "1")
			r.expect(statuses, "processed processed processed failed cancelled cancelled failed")
			r.contains(r.listed("inbox list --consumer c", "reason"), "field Цена does not fit column price (numeric)", "The message holds no objects",
				"types found: Справочник.Валюты, УдалениеОбъекта (ВалютыСсылка)", "format is urn:other/1.8, and the topic expects "+enterpriseData)
		})
	}
}
