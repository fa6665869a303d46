package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// QueueNotice queues an alert's start or, if it has gone, its end.
func QueueNotice(ctx context.Context, tx pgx.Tx, channels []model.Channel, a model.Alert) error {
	return exec(ctx, tx, `insert into tidemark.alert_outbox (channel, notice) select unnest($1::text[]), tidemark.storable($2)::jsonb`,
		channels, storableJSON(a))
}

// Notice is an alert's start or end on its way to a channel.
type Notice struct {
	ID    int64
	Alert model.Alert
}

// LockNextNotice takes a channel's oldest notice, unless another process is sending it.
func LockNextNotice(ctx context.Context, tx pgx.Tx, channel model.Channel) (Notice, bool, error) {
	return first(list(ctx, tx, func(n *Notice) []any { return []any{&n.ID, &n.Alert} }, `
		select id, notice from tidemark.alert_outbox
		where id = (select min(id) from tidemark.alert_outbox where channel = $1) for update skip locked`, channel))
}

// DeleteNotice removes a notice that has been sent.
func DeleteNotice(ctx context.Context, tx pgx.Tx, id int64) error {
	return exec(ctx, tx, `delete from tidemark.alert_outbox where id = $1`, id)
}

// DeferNotice records why a notice was not sent. After a day it is given up, so that it cannot hold back the rest for good.
func DeferNotice(ctx context.Context, tx pgx.Tx, id int64, failure model.Phrase) error {
	if expired, err := changed(ctx, tx, `delete from tidemark.alert_outbox where id = $1 and queued_at < now() - interval '1 day'`, id); expired || err != nil {
		return err
	}
	return exec(ctx, tx, `update tidemark.alert_outbox set failure = tidemark.storable($2)::jsonb where id = $1`, id, storableJSON(failure))
}

// DeliveryFailures says why notices are waiting.
func DeliveryFailures(ctx context.Context, q Querier) ([]model.Phrase, error) {
	return list(ctx, q, func(p *model.Phrase) []any { return []any{p} }, `select failure from tidemark.alert_outbox where failure is not null order by id`)
}
