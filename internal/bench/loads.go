package main

import (
	"context"
	"fmt"
)

const ordersExchange = `
clusters: [{name: main, nodes: [%q]}]
dispatchers: [{name: default, consumers: [{name: sales, cluster: main, group_id: %s, %s}]}]
rules: [{name: orders, objects: [{table: orders, key: [id]}]}]
`

func byRules(topic string) string {
	return "topics: [{topic: " + topic + ", conversion: {rules: orders}}]"
}

func (o orders) contender(name string, load func(context.Context, database) (measurement, error)) contender {
	return contender{name: name, schema: createOrders, check: sumOrders, want: o.sum, messages: o.count, load: load}
}

// tidemark leaves every setting but the consumer's fields at its default. Its clock starts with its process.
func (b *bench) tidemark(consumer string) func(context.Context, database) (measurement, error) {
	return func(ctx context.Context, db database) (measurement, error) {
		began, peak, err := b.runTidemark(ctx, db, fmt.Sprintf(ordersExchange, b.kafka.Address, db.Name, consumer))
		if err != nil {
			return measurement{}, err
		}
		_, last, err := landed(ctx, db, "orders")
		return measurement{last.Sub(began), peak}, err
	}
}

func (b *bench) compareOrders(ctx context.Context) error {
	o, err := b.produceOrders(ctx, ordersTopic{name: "orders", partitions: 6, count: b.messages})
	if err != nil {
		return err
	}
	return b.contest(ctx, fmt.Sprintf("orders: %d in 6 partitions", o.count), o.contender("Flink", b.flink), o.contender("Tidemark", b.tidemark(byRules(o.name))))
}
