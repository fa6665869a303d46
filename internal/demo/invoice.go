package demo

import (
	"context"
	"fmt"
	"html"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const invoiceFormat = "http://v8.1c.ru/edi/edi_stnd/EnterpriseData/1.8"

const invoiceXML = `<?xml version="1.0" encoding="UTF-8"?>` +
	`<Message xmlns:msg="http://www.1c.ru/SSL/Exchange/Message">` +
	`<msg:Header><msg:Format>%[1]s</msg:Format></msg:Header><Body xmlns="%[1]s">` +
	`<Справочник.Контрагенты><КлючевыеСвойства><Ссылка>%[2]s</Ссылка><Наименование>%[3]s</Наименование></КлючевыеСвойства></Справочник.Контрагенты>` +
	`<Документ.РеализацияТоваровУслуг><КлючевыеСвойства><Ссылка>%[4]s</Ссылка><Дата>%[5]s</Дата><Номер>0000-%06[6]d</Номер></КлючевыеСвойства>` +
	`<ВидОперации>%[7]s</ВидОперации><Контрагент><Ссылка>%[2]s</Ссылка></Контрагент><Сумма>%[8]d</Сумма><Товары>%[9]s</Товары>` +
	`</Документ.РеализацияТоваровУслуг></Body></Message>`

const lineXML = `<Строка><Номенклатура><Наименование>%s</Наименование></Номенклатура><Количество>%d</Количество><Цена>%d</Цена></Строка>`

// invoice sends a partner and a sale in one message, as 1C's EnterpriseData exchange does.
func (s *shop) invoice(ctx context.Context, number int, operation string, at time.Time) {
	var (
		lines strings.Builder
		total int
	)
	for range 1 + rand.N(3) {
		quantity := 10 * (1 + rand.N(20))
		price := 3 + rand.N(60)
		fmt.Fprintf(&lines, lineXML, pick(goods), quantity, price)
		total += quantity * price
	}
	partner := rand.N(len(customers))
	partnerRef := fmt.Sprintf("6f1d2c30-2222-4a4a-9b9b-%012d", partner+1)
	invoiceRef := fmt.Sprintf("6f1d2c30-1111-4a4a-9b9b-%012d", number)
	// 1C writes local times without a zone. The demo's rules read them as Moscow time.
	date := at.In(time.FixedZone("MSK", 3*60*60)).Format("2006-01-02T15:04:05")
	body := fmt.Appendf(nil, invoiceXML, invoiceFormat, partnerRef, html.EscapeString(customers[partner]),
		invoiceRef, date, number, operation, total, lines.String())
	s.producer.Produce(ctx, &kgo.Record{Topic: topicDocuments, Key: []byte(invoiceRef), Timestamp: at, Value: body}, nil)
}
