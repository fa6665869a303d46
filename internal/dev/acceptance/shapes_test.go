package acceptance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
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

func TestTheSameXMLSavedInOtherWaysGivesTheSameRows(t *testing.T) {
	r := withInvoices(t, `topics: [{topic: ~t, conversion: {rules: rules, format: "`+enterpriseData+`1.8"}}]`)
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
	r.tidemark("run ~g")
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
		r.tidemark("run ~g")
		r.expect(`select *, count(*) from app.items group by 1, 2`, "Ёж 1000 6")
	})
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
			r.tidemark("run ~g")
			r.expect(`select * from app.items full join app.lines using (ref)`, guid(1)+" 000123 NULL NULL "+guid(9)+" 09:15:00 10 12.55")
			r.expect(statuses, "processed processed processed processed processed cancelled processed")
		})
}

func TestABareObjectsSectionFollowsItsPatches(t *testing.T) {
	aloneAndTogether(t, `create table app.items (a int, b text, name text, primary key (a, b)); create table app.lines (a int, b text, s text, owner text)`,
		`table: app.items, key: [a, b], mode: patch, rows: [{path: tabularSection/row, table: app.lines, parent: {a: a, b: b}, columns: {s: string, owner: ../../name}}]`, func(r *rig) {
			for a := range 4 {
				r.send(fmt.Sprintf(`{"a":%d,"b":"x","name":"Болт","tabularSection":{"row":[{"string":"партия 7"}]}}`, a))
			}
			r.send(`{"a":0,"b":"x","name":"Гайка"}`, `{"a":1,"b":"x","tabularSection":{}}`, `{"a":2,"b":"x","tabularSection":{"row":{"string":"one"}}}`)
			r.produce(&kgo.Record{Key: []byte(`{"a":3,"b":"x"}`)}, &kgo.Record{Key: []byte("3")})
			r.tidemark("run ~g")
			r.expect(`select a, name, s, owner from app.items full join app.lines using (a, b) order by a`, "0 Гайка партия 7 Болт; 1 Болт NULL NULL; 2 Болт one NULL")
			r.contains(r.failures(), "8 field $key", "must be a JSON object")
		})
}

func TestEveryKindOfColumnTakesJSONAndXML(t *testing.T) {
	aloneAndTogether(t, `create extension hstore; create type app.mood as enum ('ok', 'so so'); create domain app.positive as int check (value > 0);
		create type app.place as (city varchar(5), since timestamptz, tags text[]);
		create table app.items (id int primary key, tags varchar(4)[], grid int[], places app.place[], place app.place, mood app.mood, counts app.positive[], pairs hstore,
		    flag bool, span interval, range int4range, address inet, bits bit(3), spot point, ratio float8, markup xml, doc jsonb, bytes bytea, n app.positive, label name)`,
		itemsByID, func(r *rig) {
			r.send(`{"id":1,"tags":["a\"b",null,"","NULL"],"grid":[[1,2],[3,4.0]],"places":[{"city":"a,b","since":"2026-03-02 03:00"}],"place":{"City":"x\\y","tags":["(",""]},
				"mood":"so so","counts":"{1,2}","pairs":{"k":"v\"","n":null},"flag":true,"span":"P1DT2H","range":"[1,5)","address":"10.0.0.1/8","bits":"101","spot":"(1,2)",
				"ratio":0.1,"markup":"<a/>","doc":{"#type":"t","#value":2.50},"bytes":"AAc="}`,
				`<item xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" id="2"><tags>a</tags><tags>b</tags><grid><v>1</v><v>2</v></grid><places><city>c</city></places>
				<mood xsi:nil="true"/><counts/><flag>1</flag><span> </span><markup><a b="c"/></markup><doc><a>1</a><a>2</a></doc><bytes>AA
				c=</bytes></item>`,
				`{"id":3,"tags":["too long"]}`, `{"id":4,"place":{"city":"too long"}}`, `{"id":5,"counts":[0]}`, `{"id":6,"bits":"1"}`, `{"id":7,"n":0}`,
				`{"id":8,"label":"`+strings.Repeat("x", 64)+`"}`, `{"id":9,"place":{"other":1}}`)
			r.tidemark("run ~g")
			r.expect(`select tags, grid, places[1].city, places[1].since at time zone 'UTC', (place).city, (place).tags, mood, counts, pairs, flag, span, range, address, bits, spot, ratio, markup, doc, bytes
				from app.items order by id`,
				`{"a\"b",NULL,"","NULL"} {{1,2},{3,4}} a,b 2026-03-02 00:00:00 x\y {(,""} so so {1,2} "k"=>"v\"", "n"=>NULL t 1 day 02:00:00 [1,5) 10.0.0.1/8 101 (1,2) 0.1 <a/> {"#type": "t", "#value": 2.50} \x0007; `+
					`{a,b} {1,2} c NULL NULL NULL NULL {} NULL t NULL NULL NULL NULL NULL NULL <markup><a b="c"/></markup> {"a": ["1", "2"]} \x0007`)
			r.contains(r.failures(), "2 field tags", "3 field place", "4 field counts", "5 field bits", "6 field n does not fit", "7 field label", "8 field place")
		})
}

func TestTheLongFormHasDefaultsAndMaps(t *testing.T) {
	aloneAndTogether(t, `create table app.items (id int, state text, paid bool, skus text[], origin text)`,
		`table: app.items, columns: {id: "@id", state: {path: s, default: N, map: {N: new, 001: first}}, paid: {path: p, map: {Да: true, Нет: false, "-": null}},
		  skus: line/sku, origin: {default: erp}}`, func(r *rig) {
			r.send(`<o id="1"><p>Да</p><line><sku>a</sku></line><line><sku>b</sku></line></o>`, `{"@id":2,"s":"001","p":"-","line":[{"sku":"c"}]}`, `{"@id":3,"s":null}`,
				`<o id="4"><s>a</s><s>b</s></o>`)
			r.tidemark("run ~g")
			r.expect(`select * from app.items order by id`, "1 new t {a,b} erp; 2 first NULL {c} erp; 3 NULL NULL NULL erp")
			r.contains(r.failures(), "3 field s", "several times")
		})
}
