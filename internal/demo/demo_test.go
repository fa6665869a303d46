package demo

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/convert"
	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service"
	"tidemark/internal/store"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a topic's records from its start, up to and including the one for which isLast is true.
func read(t *testing.T, d *Demo, topic string, isLast func(*kgo.Record) bool) []*kgo.Record {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(d.kafka.ListenAddrs()...), kgo.ConsumeTopics(topic))
	check(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for {
		fetches := client.PollFetches(ctx)
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			records = append(records, record)
			if isLast(record) {
				return records
			}
		}
	}
}

// write converts records with a rule set and writes the rows. It returns the records that did not convert.
func write(t *testing.T, db *store.DB, rules *model.RuleSet, records []*kgo.Record) (failed []*kgo.Record) {
	t.Helper()
	plan, err := convert.Compile(t.Context(), db, *rules)
	check(t, err)
	rows := plan.Begin(model.Origin{}, len(records))
	for _, record := range records {
		message := kafka.MessageOf(record)
		if rows.Add(&message) != nil {
			failed = append(failed, record)
		}
	}
	check(t, db.Tx(t.Context(), func(tx pgx.Tx) error {
		refusals, err := rows.Apply(t.Context(), tx)
		if len(refusals) > 0 {
			t.Errorf("rule set %s: %v", rules.Name, refusals)
		}
		return err
	}))
	return failed
}

func TestTheDemosMessagesFitItsRulesAndTables(t *testing.T) {
	db := testenv.NewStore(t)
	var clients kafka.Clients
	defer clients.Close()
	d, err := Start(t.Context(), db, service.New(db, &clients, secret.Keyring{}))
	check(t, err)
	defer d.Stop()
	applied, err := db.Directory(t.Context())
	check(t, err)
	count := func(t *testing.T, from string) (n int) {
		t.Helper()
		check(t, db.QueryRow(t.Context(), `select count(*) from `+from).Scan(&n))
		return n
	}

	for rules, topic := range map[string]string{"orders": topicOrders, "order-events": topicOrders, "stock": topicStock} {
		t.Run(rules, func(t *testing.T) {
			ruleSet := applied.RuleSet(rules)
			records := read(t, d, topic, func(r *kgo.Record) bool { return r.Offset == 50 })
			if failed := write(t, db, ruleSet, records); len(failed) > 0 {
				t.Errorf("%s did not convert", failed[0].Value)
			}
			if count(t, ruleSet.Objects[0].Table) == 0 {
				t.Error("no row was written")
			}
		})
	}

	t.Run("only the invoice with an unmapped operation fails", func(t *testing.T) {
		isUnmapped := func(r *kgo.Record) bool {
			return bytes.Contains(r.Value, []byte("ПередачаНаКомиссию"))
		}
		records := read(t, d, topicDocuments, isUnmapped)
		failed := write(t, db, applied.RuleSet("enterprise-data"), records)
		if len(failed) != 1 || !isUnmapped(failed[0]) {
			t.Errorf("%d of %d invoices failed, want only the last", len(failed), len(records))
		}
		balanced := count(t, `accounting.invoices i
			where total = (select sum(quantity * price) from accounting.invoice_lines where invoice = i.ref)
			and date between now() - interval '1 hour' and now()`)
		if balanced == 0 || balanced != len(records)-1 {
			t.Errorf("%d of %d invoices have a recent date and lines that add up to the total", balanced, len(records)-1)
		}
	})
}
