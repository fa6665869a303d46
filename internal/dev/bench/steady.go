package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// offer writes orders at a steady rate for a time. Their ids run up to keys, and then begin again.
func offer(ctx context.Context, client *kgo.Client, perSecond, keys int, span time.Duration, acknowledged func(id int)) (sent int, _ error) {
	source := newOrderSource(0)
	outcome := kgo.AbortingFirstErrPromise(client)
	for began := time.Now(); time.Since(began) < span && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for due := int(min(time.Since(began), span).Seconds() * float64(perSecond)); sent < due; sent++ {
			id := sent % keys
			promise := outcome.Promise()
			record, _ := source.next(id, false)
			client.Produce(ctx, record, func(r *kgo.Record, err error) {
				acknowledged(id)
				promise(r, err)
			})
		}
	}
	return sent, outcome.Err()
}

// awaitCount waits until a query selects a number.
func awaitCount(ctx context.Context, db database, sql string, want int) error {
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var got int
		if err := db.QueryRow(ctx, sql).Scan(&got); err != nil || got == want {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("%s gives %d, not %d", sql, got, want)
		}
	}
}

const (
	countClaims   = `select count(token) from tidemark.partitions`
	countFinished = `select coalesce(sum(finished), 0)::bigint from tidemark.partition_totals`
	// countConnections leaves out the benchmark's own.
	countConnections = `select count(*) from pg_stat_activity where datname = current_database() and application_name like 'tidemark%'`
)
