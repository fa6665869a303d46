package sink_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	enterpriseData = "http://v8.1c.ru/edi/edi_stnd/EnterpriseData/"
	invoiceTables  = `
		create table app.partners (ref uuid primary key, name text);
		create table app.invoices (ref uuid primary key, number text, date timestamptz, total numeric(12,2), partner uuid references app.partners);
		create table app.lines (invoice uuid references app.invoices, line int, quantity numeric, price numeric, primary key (invoice, line))`
	invoiceRules = `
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

func (r *rig) encoded(codec encoding.Encoding, text string) string {
	r.Helper()
	encoded, err := codec.NewEncoder().String(text)
	r.check(err)
	return encoded
}

func TestTheSameXMLSavedInOtherWaysGivesTheSameRows(t *testing.T) {
	r := newRig(t, invoiceTables, invoiceRules)
	r.spec.Format = enterpriseData + "1.8"
	declaring := func(name string) func(string) string {
		return func(text string) string { return strings.Replace(text, "UTF-8", name, 1) }
	}
	variants := []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\uFEFF\r\n" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n" },
		func(text string) string {
			return r.encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), declaring("UTF-16")(text))
		},
		func(text string) string {
			return r.encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), declaring("UTF-16")(text))
		},
		func(text string) string { return r.encoded(charmap.Windows1251, declaring("windows-1251")(text)) },
		declaring("utf-16"), // What a .NET string writer declares, whatever the bytes then become.
		func(text string) string {
			prefixed := regexp.MustCompile(`<(/?)(Body|\p{Cyrillic})`).ReplaceAllString(text, "<${1}ed:$2")
			return strings.Replace(prefixed, `Body xmlns=`, `Body xmlns:ed=`, 1)
		},
		strings.NewReplacer("<Сумма>125.5", "<Новое><Сумма>9</Сумма></Новое><!-- note --><Сумма вид='общая'>\n 125.5 ", "Ё-000017", "<![CDATA[Ё-]]>&#48;00017").Replace,
	}
	for i, variant := range variants {
		r.sendBodies(variant(exchangeMessage(partnerXML(1), "<Справочник.Валюты/>", invoiceXML(10+i, "12.55"))))
	}
	r.process()
	r.equal("failures", r.failures(), "")
	r.expect(`select number, date at time zone 'UTC', total, name, line, quantity, price, count(*)
		from app.invoices i join app.partners p on p.ref = partner join app.lines on invoice = i.ref group by 1, 2, 3, 4, 5, 6, 7`,
		fmt.Sprint("Ё-000017 2026-03-02 06:15:00 125.50 Ёлка & сыновья 1 10 12.55 ", len(variants)))
}

func TestTheSameJSONSavedInOtherWaysGivesTheSameRows(t *testing.T) {
	aloneAndTogether(t, `create table app.items (имя text, n int)`, `table: app.items`, func(r *rig) {
		const clean = `{"имя":"Ёж","n":1000}`
		r.sendBodies(clean, "\uFEFF"+clean+"\r\n", r.encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
			"\r\n{\r\n\t\"ИМЯ\" : \"\\u0401\\u0436\",\r\n\t\"N\" : 1e3\r\n}", `[{"имя":"Ёж","n":"1000"}]`, `{"#value":{"имя":"Ёж","n":1000.0}}`)
		r.process()
		r.expect(`select *, count(*) from app.items group by 1, 2`, "Ёж 1000 6")
	})
}

func TestThePlatformsOwnJSONAndItsEmptyValues(t *testing.T) {
	aloneAndTogether(t, `create table app.items (ref uuid primary key, number text, склад uuid, дата_отгрузки timestamptz, плательщик uuid, час time);
		create table app.lines (ref uuid references app.items, количество int, цена numeric)`,
		`type: "jcfg:DocumentObject.Заказ", table: app.items, key: [ref], delete_when: DeletionMark, rows: [{path: Товары, table: app.lines, parent: {ref: ref}}]`, func(r *rig) {
			order := func(n int, deleted bool) string {
				return fmt.Sprintf(`{"#type":"jcfg:DocumentObject.Заказ","#value":{"Ref":%q,"DeletionMark":%t,"Number":"000123","Склад":"00000000-0000-0000-0000-000000000000",
					"ДатаОтгрузки":"0001-01-01T00:00:00","Час":"0001-01-01T09:15:00","Плательщик":{"#type":"jcfg:CatalogRef.Контрагенты","#value":%q},"Товары":[{"Количество":10,"Цена":12.55}]}}`,
					guid(n), deleted, guid(9))
			}
			deletion := func(kind string, n int) string {
				return fmt.Sprintf(`{"#type":"jent:ObjectDeletion","#value":{"Ref":{"#type":"jcfg:%s","#value":%q}}}`, kind, guid(n))
			}
			r.send("["+order(1, false)+","+order(2, false)+"]", order(3, false), order(4, false), order(2, true), deletion("DocumentRef.Заказ", 3), deletion("CatalogRef.Заказ", 1),
				`<ObjectDeletion xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><Ref xsi:type="DocumentRef.Заказ">`+guid(4)+`</Ref></ObjectDeletion>`)
			r.process()
			r.expect(`select * from app.items full join app.lines using (ref)`, guid(1)+" 000123 NULL NULL "+guid(9)+" 09:15:00 10 12.55")
			r.expectStatuses("processed processed processed processed processed cancelled processed")
		})
}
