package demo

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/handler"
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

// write converts records with a rule set and writes the rows in one transaction.
func write(ctx context.Context, db *store.DB, rules *model.RuleSet, records []*kgo.Record) error {
	directory := &model.Directory{RuleSets: []model.RuleSet{*rules}}
	spec := handler.RouteSpec{Subscription: model.Subscription{Rules: rules.Name, Encoding: model.DefaultEncoding}}
	route, err := handler.Compile(ctx, db, secret.Keyring{}, directory, spec)
	if err != nil {
		return err
	}
	rows := route.Begin(model.Origin{}, len(records))
	for _, record := range records {
		message := kafka.MessageOf(record)
		if err := rows.Add(&message); err != nil {
			return err
		}
	}
	return db.Tx(ctx, func(tx pgx.Tx) error {
		refusals, err := rows.Apply(ctx, tx)
		if len(refusals) > 0 {
			return fmt.Errorf("refused: %v", refusals)
		}
		return err
	})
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
			check(t, write(t.Context(), db, ruleSet, records))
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
		last := len(records) - 1
		rules := applied.RuleSet("enterprise-data")
		check(t, write(t.Context(), db, rules, records[:last]))
		if err := write(t.Context(), db, rules, records[last:]); err == nil || !strings.Contains(err.Error(), "ПередачаНаКомиссию") {
			t.Errorf("got %v, want an error that names the operation", err)
		}
		balanced := count(t, `accounting.invoices i
			where total = (select sum(quantity * price) from accounting.invoice_lines where invoice = i.ref)
			and date between now() - interval '1 hour' and now()`)
		if balanced == 0 || balanced != last {
			t.Errorf("%d of %d invoices have a recent date and lines that add up to the total", balanced, last)
		}
	})
}
