package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	linesEach      = 10
	createInvoices = `
		create table invoices (ref uuid primary key, number text, issued_at timestamptz, partner uuid, total numeric(15,2), landed_at timestamptz default clock_timestamp());
		create table invoice_lines (invoice_ref uuid references invoices on delete cascade, line int, product uuid, name text,
			quantity numeric(15,3), price numeric(15,2), primary key (invoice_ref, line))`
	sumInvoices = `select (select count(*) from invoices) || ' ' || count(*) || ' ' || (sum(quantity * price) * 100)::bigint from invoice_lines`

	invoicesExchange = `
clusters: [{name: main, nodes: [%q]}]
dispatchers: [{name: default, consumers: [{name: sales, cluster: main, group_id: %s, topics: [{topic: invoices, conversion: {rules: invoices, format: "http://v8.1c.ru/edi/edi_stnd/EnterpriseData/"}}]}]}]
rules:
  - name: invoices
    timezone: Europe/Moscow
    objects:
      - type: Документ.РеализацияТоваровУслуг
        table: invoices
        key: [ref]
        columns: {ref: КлючевыеСвойства/Ссылка, number: КлючевыеСвойства/Номер, issued_at: КлючевыеСвойства/Дата, partner: Контрагент/Ссылка, total: Сумма}
        rows:
          - path: Товары/Строка
            table: invoice_lines
            parent: {invoice_ref: ref}
            columns: {line: $index, product: Номенклатура/Ссылка, name: Номенклатура/Наименование, quantity: Количество, price: Цена}
`
	invoiceXML = `<?xml version="1.0" encoding="UTF-8"?>
<Message xmlns:msg="http://www.1c.ru/SSL/Exchange/Message" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
	<msg:Header><msg:Format>http://v8.1c.ru/edi/edi_stnd/EnterpriseData/1.8</msg:Format><msg:CreationDate>%[3]s</msg:CreationDate></msg:Header>
	<Body xmlns="http://v8.1c.ru/edi/edi_stnd/EnterpriseData/1.8">
		<Документ.РеализацияТоваровУслуг>
			<КлючевыеСвойства><Ссылка>%[1]s</Ссылка><Дата>%[3]s</Дата><Номер>%[2]s</Номер></КлючевыеСвойства>
			<Контрагент><Ссылка>%[4]s</Ссылка><Наименование>ООО "Ромашка"</Наименование></Контрагент>
			<Сумма>%[5]s</Сумма>
			<Товары>%[6]s
			</Товары>
		</Документ.РеализацияТоваровУслуг>
	</Body>
</Message>`
	lineXML = `
				<Строка><Номенклатура><Ссылка>%s</Ссылка><Наименование>%s</Наименование></Номенклатура><Количество>%s</Количество><Цена>%s</Цена></Строка>`
)

// invoiceRows is some invoices as rows, ready to be sent.
type invoiceRows struct{ heads, lines columns }

func (c columns) add(values ...string) {
	for i, value := range values {
		c[i] = append(c[i], []byte(value))
	}
}

// add makes an invoice's rows, and returns its message and what it is worth.
func (rows invoiceRows) add(random *rand.Rand, n int) (_ *kgo.Record, cents int) {
	guid := func(kind, n uint64) string {
		return fmt.Sprintf("%08x-%04x-11f0-8a1b-%012x", n*2654435761%(1<<32), kind, n)
	}
	money := func(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
	ref := guid(1, uint64(n))
	number := fmt.Sprintf("0000-%06d", n)
	partner := guid(2, random.Uint64N(500))
	issued := time.Date(2026, 1, 20, 10, 0, n, 0, time.UTC).Format("2006-01-02T15:04:05")
	var lines []byte
	for line := range linesEach {
		product := random.Uint64N(5000)
		quantity := 1 + random.IntN(20)
		price := 1 + random.IntN(100_000)
		name := fmt.Sprint("Товар с артикулом ", product)
		rows.lines.add(ref, fmt.Sprint(line+1), guid(3, product), name, fmt.Sprint(quantity), money(price))
		lines = fmt.Appendf(lines, lineXML, guid(3, product), name, fmt.Sprint(quantity), money(price))
		cents += quantity * price
	}
	rows.heads.add(ref, number, issued+"+03", partner, money(cents))
	return &kgo.Record{Key: []byte(ref), Value: fmt.Appendf(nil, invoiceXML, ref, number, issued, partner, money(cents), lines)}, cents
}

func (b *bench) compareInvoices(ctx context.Context) error {
	client, err := b.newProducer(ctx, "invoices", 6)
	if err != nil {
		return err
	}
	defer client.Close()
	var (
		count, cents, bytes = b.messages / 10, 0, 0
		random, outcome     = rand.New(rand.NewPCG(1, 1)), kgo.AbortingFirstErrPromise(client)
		batches             []invoiceRows
	)
	for n := range count {
		if n%(bareBatch/linesEach) == 0 {
			batches = append(batches, invoiceRows{make(columns, 5), make(columns, 6)})
		}
		record, worth := batches[len(batches)-1].add(random, n)
		cents += worth
		bytes += len(record.Value)
		client.Produce(ctx, record, outcome.Promise())
	}
	if err := outcome.Err(); err != nil {
		return err
	}
	unparsed := contender{"the same rows with no parsing", createInvoices, sumInvoices, fmt.Sprint(count, count*linesEach, cents), count, writeInvoices(batches)}
	converted := unparsed
	converted.name = "Tidemark"
	converted.load = func(ctx context.Context, db database) (measurement, error) {
		return b.runTidemark(ctx, db, fmt.Sprintf(invoicesExchange, b.kafka.Address, db.Name))
	}
	return b.contest(ctx, fmt.Sprintf("invoices: %d of %d lines and %d bytes", count, linesEach, bytes/count), unparsed, converted)
}

// writeInvoices upserts each head and replaces its lines, from memory.
func writeInvoices(batches []invoiceRows) load {
	insertHeads, onConflict := upsertSQL("invoices", "ref uuid", "number text", "issued_at timestamptz", "partner uuid", "total numeric")
	insertLines, _ := upsertSQL("invoice_lines", "invoice_ref uuid", "line int", "product uuid", "name text", "quantity numeric", "price numeric")
	return func(ctx context.Context, db database) (measurement, error) {
		return writeBare(ctx, db, func(_ context.Context, out chan<- *pgconn.Batch) error {
			for _, rows := range batches {
				batch := &pgconn.Batch{}
				rows.heads.queue(batch, insertHeads+onConflict)
				rows.heads[:1].queue(batch, `delete from invoice_lines where invoice_ref in (select unnest($1)::uuid)`)
				rows.lines.queue(batch, insertLines)
				out <- batch
			}
			return nil
		})
	}
}
