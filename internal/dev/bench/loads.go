package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const ordersExchange = `
clusters: [{name: main, nodes: [%q]}]
dispatchers: [{name: default, consumers: [{name: sales, cluster: main, group_id: %s, %s}]}]
rules: [{name: orders, objects: [{table: orders, key: [id]}]}]
`

// takeOrder needs Tidemark's schema, so it is made after that.
const takeOrder = `
	create function take_order(m tidemark.message) returns void language plpgsql as $$
	declare
	    o jsonb := m.body;
	begin
	    insert into orders (id, customer, status, total, currency, items, paid, created_at, note)
	    values ((o ->> 'id')::bigint, o ->> 'customer', o ->> 'status', (o ->> 'total')::numeric, o ->> 'currency', (o ->> 'items')::int,
	            (o ->> 'paid')::boolean, (o ->> 'created_at')::timestamptz, o ->> 'note')
	    on conflict (id) do update set customer = excluded.customer, status = excluded.status, total = excluded.total, currency = excluded.currency,
	        items = excluded.items, paid = excluded.paid, created_at = excluded.created_at, note = excluded.note;
	end $$`

type load = func(context.Context, database) (measurement, error)

func byRules(topic string) string {
	return "topics: [{topic: " + topic + ", conversion: {rules: orders}}]"
}

func (o orders) contender(name string, load load) contender {
	return contender{name: name, schema: createOrders, check: sumOrders, want: o.sum, messages: o.count, load: load}
}

// tidemark leaves every setting but the consumer's fields at its default.
func (b *bench) tidemark(consumer string) load {
	return func(ctx context.Context, db database) (measurement, error) {
		return b.runTidemark(ctx, db, fmt.Sprintf(ordersExchange, b.kafka.Address, db.Name, consumer))
	}
}

// untilLastRow ends a load's clock at the last row of orders, and starts it at the first unless the load has started it.
func untilLastRow(load load) load {
	return func(ctx context.Context, db database) (measurement, error) {
		m, err := load(ctx, db)
		if err != nil {
			return m, err
		}
		var first, last time.Time
		err = db.QueryRow(ctx, `select min(landed_at), max(landed_at) from orders`).Scan(&first, &last)
		return m.between(first, last), err
	}
}

func (b *bench) throughHandler(topic string) load {
	return func(ctx context.Context, db database) (measurement, error) {
		if err := b.command(ctx, db, "migrate").Run(); err != nil {
			return measurement{}, err
		}
		if _, err := db.Exec(ctx, takeOrder); err != nil {
			return measurement{}, err
		}
		return b.tidemark("topics: [{topic: "+topic+", handler: {module: public, method: take_order}}]")(ctx, db)
	}
}

func (b *bench) plainOrders(ctx context.Context) (orders, error) {
	return b.produceOrders(ctx, ordersTopic{name: "orders", partitions: 6, count: b.messages})
}

func (b *bench) byDefaults(name string, o orders) contender {
	return o.contender(name, untilLastRow(b.tidemark(byRules(o.name))))
}

func (b *bench) compareOrders(ctx context.Context) error {
	o, err := b.plainOrders(ctx)
	spoilt, spoiltErr := b.produceOrders(ctx, ordersTopic{name: "spoilt", partitions: 6, count: b.messages, badEvery: 1000})
	if err := errors.Join(err, spoiltErr); err != nil {
		return err
	}
	contenders := []contender{
		o.contender("Flink", untilLastRow(b.flink)),
		o.contender("the floor", b.floor(o)),
		b.byDefaults("Tidemark", o),
		o.contender("Tidemark, idempotent", untilLastRow(b.tidemark("idempotent: true, "+byRules(o.name)))),
		o.contender("Tidemark, PL/pgSQL handler", untilLastRow(b.throughHandler(o.name))),
		b.byDefaults("Tidemark, 1 bad in 1,000", spoilt),
	}
	if b.beside != "" {
		other := *b
		other.binary = b.beside
		contenders = append(contenders, other.byDefaults("the other build", o))
	}
	return b.contest(ctx, fmt.Sprintf("orders: %d in 6 partitions", o.count), contenders...)
}

func (b *bench) compareUpdates(ctx context.Context) error {
	o, err := b.plainOrders(ctx)
	if err != nil {
		return err
	}
	contenders := []contender{
		o.contender("Flink", o.untilLastUpdate(b.flink)), o.contender("the floor", b.floor(o)), o.contender("Tidemark", o.untilLastUpdate(b.tidemark(byRules(o.name)))),
	}
	for i := range contenders {
		contenders[i].schema += fmt.Sprintf(`
			insert into orders select id, 'customer', 'old', 0, 'EUR', 1, false, now(), repeat('0', 84) from generate_series(0, %d) id`, o.count-1)
	}
	return b.contest(ctx, "updates: the same orders, with every id already in the table", contenders...)
}

// untilLastUpdate is untilLastRow for rows that keep their landed_at. It watches the topic's first and last orders.
func (o orders) untilLastUpdate(load load) load {
	const watched = 100 // Enough to have some in every partition.
	return func(ctx context.Context, db database) (m measurement, err error) {
		watcher, err := pgx.Connect(ctx, db.URL)
		if err != nil {
			return m, err
		}
		defer watcher.Close(ctx)
		parts, watching := errgroup.WithContext(ctx)
		await := func(from, least int) (time.Time, error) {
			for ; ; time.Sleep(20 * time.Millisecond) {
				var updated int
				err := watcher.QueryRow(watching, `select count(*) from orders where id >= $1 and id < $2 and status <> 'old'`, from, from+watched).Scan(&updated)
				if err != nil || updated >= least {
					return time.Now(), err
				}
			}
		}
		var first, last time.Time
		parts.Go(func() (err error) {
			m, err = load(ctx, db)
			return err
		})
		parts.Go(func() (err error) {
			if first, err = await(0, 1); err == nil {
				last, err = await(o.count-watched, watched)
			}
			return err
		})
		err = parts.Wait()
		return m.between(first, last), err
	}
}

func (b *bench) compareScales(ctx context.Context) error {
	var contenders []contender
	for _, c := range []struct {
		name string
		ordersTopic
	}{
		{"orders", ordersTopic{name: "orders", partitions: 6, count: b.messages}},
		{"ten times as many", ordersTopic{name: "many", partitions: 6, count: 10 * b.messages}},
		{"1,000 partitions", ordersTopic{name: "wide", partitions: 1000, count: b.messages}},
		{"1 MB messages", ordersTopic{name: "large", partitions: 6, count: b.messages / 1000, noteBytes: 500_000}},
	} {
		if !b.only.MatchString(c.name) {
			continue
		}
		o, err := b.produceOrders(ctx, c.ordersTopic)
		if err != nil {
			return err
		}
		contenders = append(contenders, b.byDefaults(c.name, o))
	}
	return b.contest(ctx, "scale: Tidemark alone", contenders...)
}
