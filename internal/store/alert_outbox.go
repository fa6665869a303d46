package store

import (
	"context"
	"time"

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

// TakeNextNotice takes a channel's oldest notice, unless another process is sending it or its receiver has asked
// for a wait. No other process can take it for the time of the lease.
func TakeNextNotice(ctx context.Context, q Querier, channel model.Channel, lease time.Duration) (Notice, bool, error) {
	return first(list(ctx, q, func(n *Notice) []any { return []any{&n.ID, &n.Alert} }, `
		update tidemark.alert_outbox set sending_until = now() + $2::interval
		where id = (select min(id) from tidemark.alert_outbox where channel = $1) and greatest(sending_until, not_before, now()) = now()
		returning id, notice`, channel, lease))
}

// DeleteNotice removes a notice that has been sent.
func DeleteNotice(ctx context.Context, q Querier, id int64) error {
	return exec(ctx, q, `delete from tidemark.alert_outbox where id = $1`, id)
}

// DeferNotice records why a notice was not sent, and how long its receiver has asked to wait. After a day it is given
// up, so that it cannot hold back the rest for good.
func DeferNotice(ctx context.Context, q Querier, id int64, failure model.Phrase, wait time.Duration) error {
	if expired, err := changed(ctx, q, `delete from tidemark.alert_outbox where id = $1 and queued_at < now() - interval '1 day'`, id); expired || err != nil {
		return err
	}
	return exec(ctx, q, `
		update tidemark.alert_outbox set failure = tidemark.storable($2)::jsonb, sending_until = null, not_before = now() + $3::interval
		where id = $1`, id, storableJSON(failure), wait)
}

// EndNoticeWait forgets the wait that a channel's receiver has asked for, once the channel leads to another.
func EndNoticeWait(ctx context.Context, q Querier, channel model.Channel) error {
	return exec(ctx, q, `update tidemark.alert_outbox set not_before = null where channel = $1`, channel)
}

// DeliveryFailures says why notices are waiting.
func DeliveryFailures(ctx context.Context, q Querier) ([]model.Phrase, error) {
	return list(ctx, q, func(p *model.Phrase) []any { return []any{p} }, `select failure from tidemark.alert_outbox where failure is not null order by id`)
}
