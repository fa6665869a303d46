//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// heal lets the exchange reach the end, mends the handler, retries what failed, and collects the history.
func (t *trial) heal(ctx context.Context) (h history, err error) {
	for i := range t.nodes {
		if err := t.nodes[i].checkAlive(); err != nil {
			return h, err
		}
	}
	if err := t.healSending(ctx, &h); err != nil {
		return h, err
	}
	var ends map[model.TopicPartition]int64
	if h.log, ends, err = t.traffic.readLog(ctx); err != nil {
		return h, err
	}
	for tp, end := range ends {
		if err := t.awaitTrue(ctx, "the end of "+tp.Title().String(),
			`select position >= $3 from tidemark.current_positions where topic = $1 and partition = $2`, tp.Topic, tp.Partition, end); err != nil {
			return h, err
		}
	}
	if err := t.awaitNoneLeft(ctx, "all but failed and held messages to finish", `
		select (sum(backlog) - (select count(*) from tidemark.exceptions where status in ('failed', 'held')))::bigint
		from tidemark.partition_totals`); err != nil {
		return h, err
	}
	if err := t.awaitTrue(ctx, "bad messages, and only those, to have failed",
		`select not exists (select from tidemark.exceptions where status = 'failed' and reason not like 'cannot take bad%')`); err != nil {
		return h, err
	}
	if err := t.exec(ctx, `insert into mended default values`); err != nil {
		return h, err
	}
	for _, consumer := range []string{"first", "second", "keyed"} {
		if err := t.command(ctx, "inbox retry --consumer "+consumer); err != nil {
			return h, err
		}
	}
	if err := t.awaitNoneLeft(ctx, "the inbox to drain", `select sum(abs(backlog))::bigint from tidemark.partition_totals`); err != nil {
		return h, err
	}
	h.requests = t.service.received(postedTopic)
	return h, t.withDatabase(ctx, func(conn *pgx.Conn) error { return t.collect(ctx, conn, &h) })
}

// awaitNoneLeft waits for a count of messages to reach zero. Its patience begins anew whenever the count falls, since a
// long backlog in small batches is slow but no hang.
func (t *trial) awaitNoneLeft(ctx context.Context, what, count string) error {
	for left := math.MaxInt; left != 0; time.Sleep(200 * time.Millisecond) {
		before := left
		err := await(ctx, what, func() error {
			err := t.observer.QueryRow(ctx, count).Scan(&left)
			if err == nil && left >= before {
				err = fmt.Errorf("%d are left", left)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) collect(ctx context.Context, conn *pgx.Conn, h *history) error {
	var (
		r     record
		count int
	)
	each := func(sql string, visit func(), fields ...any) error {
		rows, _ := conn.Query(ctx, sql) // The rows carry the error.
		_, err := pgx.ForEachRow(rows, append([]any{&r.Topic, &r.Partition}, fields...), func() error {
			visit()
			return nil
		})
		return err
	}
	h.stored = map[model.TopicPartition]int{}
	err := errors.Join(collectRows(ctx, conn, h),
		each(`select topic, partition, kafka_offset, key, body from calls order by n`, func() { h.calls = append(h.calls, r) }, &r.offset, &r.key, &r.body),
		each(`select topic, partition, stored from tidemark.partitions`, func() { h.stored[r.TopicPartition] = count }, &count))
	if t.keepsInbox() {
		h.inbox = map[place]int{}
		err = errors.Join(err, each(`select topic, partition, unnest(offsets) from tidemark.batches join tidemark.partitions p on p.id = partition_id`,
			func() { h.inbox[r.place]++ }, &r.offset))
	}
	return errors.Join(err, store.EachEvent(ctx, conn, model.JournalFilter{}, func(e model.Event) error {
		if e.Kind == model.EventCorrection && e.Details.Correction.Topic != fragileIn {
			return fmt.Errorf("only an unclean election should need a correction, but: %v", e.Phrase)
		}
		if e.Kind == model.EventOutbox && e.Level == model.LevelError && !strings.Contains(e.Phrase.String(), "fragile") {
			return fmt.Errorf("only an unclean election should lose what was sent, but: %v", e.Phrase)
		}
		for _, move := range e.Details.Moves {
			h.rewinds = append(h.rewinds, rewind{move.TopicPartition, *move.To, *move.From})
		}
		return nil
	}))
}
