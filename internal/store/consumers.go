package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

func listConsumers(ctx context.Context, q Querier) ([]model.Consumer, error) {
	consumers, err := list(ctx, q, func(c *model.Consumer) []any {
		return []any{
			&c.ID, &c.Name, &c.Dispatcher, &c.Cluster, &c.GroupID, &c.WaitTimeout, &c.Binary, &c.Idempotent, &c.Order,
			&c.ReadingBlocked, &c.ProcessingBlocked, &c.Parameters, &c.RetryFor, &c.Retention,
		}
	}, `
		select c.id, c.name, d.name, k.name, b.group_id, c.wait_timeout_ms * interval '1 ms', c.binary_data, c.idempotent, c.message_order,
		       c.reading_blocked, c.processing_blocked, c.parameters, c.retry_for, c.retention
		from tidemark.consumers c
		join tidemark.dispatchers d on d.id = c.dispatcher_id
		join tidemark.buses b on b.id = c.bus_id
		join tidemark.clusters k on k.id = b.cluster_id
		order by c.name`)
	if err != nil {
		return nil, err
	}
	type topicRow struct {
		consumer model.ConsumerID
		model.Subscription
	}
	topics := map[model.ConsumerID][]model.Subscription{}
	err = each(ctx, q, func(t *topicRow) []any {
		return []any{&t.consumer, &t.Topic, &t.Start, &t.Encoding, &t.Handler.Module, &t.Handler.Method, &t.Rules, &t.Format, &t.Decode}
	}, func(t topicRow) error {
		topics[t.consumer] = append(topics[t.consumer], t.Subscription)
		return nil
	}, `
		select t.consumer_id, t.topic, t.start, t.encoding,
		       coalesce(t.handler_module, ''), coalesce(t.handler_method, ''), coalesce(r.name, ''), t.format, t.decode
		from tidemark.consumer_topics t left join tidemark.rule_sets r on r.id = t.rule_set_id
		order by t.line`)
	for i := range consumers {
		consumers[i].Topics = topics[consumers[i].ID]
	}
	return consumers, err
}

// SaveConsumer inserts or updates a consumer with its topics.
func SaveConsumer(ctx context.Context, q Querier, c model.Consumer) error {
	const (
		columns = `(name, dispatcher_id, bus_id, wait_timeout_ms, binary_data, message_order, reading_blocked, processing_blocked, parameters, idempotent, retry_for, retention)`
		values  = `($1, (select id from tidemark.dispatchers where name = $2),
			(select b.id from tidemark.buses b join tidemark.clusters k on k.id = b.cluster_id where k.name = $3 and b.group_id = $4),
			$5, $6, $7, $8, $9, $10, $11, $12, $13)`
	)
	sql := `insert into tidemark.consumers ` + columns + ` values ` + values
	args := []any{
		c.Name, c.Dispatcher, c.Cluster, c.GroupID, c.WaitTimeout.Milliseconds(), c.Binary, c.Order,
		c.ReadingBlocked, c.ProcessingBlocked, storable(c.Parameters), c.Idempotent, c.RetryFor, c.Retention,
	}
	if c.ID != 0 {
		sql = `update tidemark.consumers set ` + columns + ` = ` + values + ` where id = $14`
		args = append(args, c.ID)
	}
	id, err := one[model.ConsumerID](ctx, q, sql+` returning id`, args...)
	if err != nil {
		return err
	}
	batch := &pgx.Batch{}
	batch.Queue(`delete from tidemark.consumer_topics where consumer_id = $1`, id)
	for line, t := range c.Topics {
		batch.Queue(`
			insert into tidemark.consumer_topics (consumer_id, topic, line, start, encoding, handler_module, handler_method, rule_set_id, format, decode)
			values ($1, $2, $3, $4, $5, nullif($6, ''), nullif($7, ''), (select id from tidemark.rule_sets where name = $8), $9, $10)`,
			id, t.Topic, line, t.Start, t.Encoding, t.Handler.Module, t.Handler.Method, t.Rules, t.Format, t.Decode)
	}
	return q.SendBatch(ctx, batch).Close()
}

// DeleteConsumer removes a consumer with its topics.
func DeleteConsumer(ctx context.Context, q Querier, c model.Consumer) error {
	return exec(ctx, q, `delete from tidemark.consumers where id = $1`, c.ID)
}

// LockSubscription reports whether the consumer reads the topic on that bus, and keeps it so until the
// transaction ends. With the lock in RevokeClaims, it ensures that no message is stored for a consumer that is gone.
func LockSubscription(ctx context.Context, tx pgx.Tx, bus model.BusID, consumer model.ConsumerID, topic string) (bool, error) {
	if found, err := changed(ctx, tx, `select from tidemark.consumers where id = $1 and bus_id = $2 for share`, consumer, bus); !found {
		return false, err
	}
	return changed(ctx, tx, `select from tidemark.consumer_topics where consumer_id = $1 and tidemark.matches_topic(topic, $2)`, consumer, topic)
}

// QueueOrder adds to a round trip the reading of a consumer's order, which is empty if the consumer is gone.
func QueueOrder(batch *pgx.Batch, consumer model.ConsumerID, order *model.Order) {
	batch.Queue(`select coalesce((select message_order from tidemark.consumers where id = $1), '')`, consumer).
		QueryRow(func(row pgx.Row) error { return row.Scan(order) })
}
