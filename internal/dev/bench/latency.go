package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// announceCommits tells a listener of each transaction, which PostgreSQL does only once that has committed.
const announceCommits = `
	alter table orders add written_by bigint default pg_current_xact_id()::text::bigint;
	create function announce() returns trigger language plpgsql as $$ begin perform pg_notify('landed', pg_current_xact_id()::text); return null; end $$;
	create trigger announce after insert on orders execute function announce();
	listen landed`

func (b *bench) timeLatency(ctx context.Context) error {
	const perSecond, span = 1000, 20 * time.Second
	fmt.Printf("\nlatency: %d orders a second for %v, from Kafka's acknowledgement to the committed row\n", perSecond, span)
	var medians series
	worst, err := b.repeat(func() (float64, error) {
		delays, err := b.measureDelays(ctx, fmt.Sprint("steady-", len(medians)), perSecond, span)
		if err != nil {
			return 0, err
		}
		medians = append(medians, delays.median())
		return slices.Sorted(slices.Values(delays))[len(delays)*99/100], nil
	})
	if err == nil {
		fmt.Printf("the median: %v ms; the 99th percentile: %v ms\n", medians, worst)
	}
	return err
}

func (b *bench) measureDelays(ctx context.Context, topic string, perSecond int, span time.Duration) (delays series, _ error) {
	const partitions = 6
	client, err := b.newProducer(ctx, topic, partitions)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	db, err := b.newDatabase(ctx, createOrders+announceCommits)
	if err != nil {
		return nil, err
	}
	server, err := b.serve(ctx, db, fmt.Sprintf(ordersExchange, b.kafka.Address, db.Name, byRules(topic)))
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	if err := awaitCount(ctx, db, countClaims, partitions); err != nil {
		return nil, err
	}
	acknowledged := make([]time.Time, perSecond*int(span.Seconds()))
	committed := map[int64]time.Time{}
	listening, stop := context.WithTimeout(ctx, span+2*time.Second)
	defer stop()
	var listener errgroup.Group
	listener.Go(func() error {
		for {
			heard, err := db.WaitForNotification(listening)
			if err != nil {
				return ctx.Err()
			}
			transaction, _ := strconv.ParseInt(heard.Payload, 10, 64) // One that is not a number is missed below.
			committed[transaction] = time.Now()
		}
	})
	sent, err := offer(ctx, client, perSecond, len(acknowledged), span, func(id int) { acknowledged[id] = time.Now() })
	if err := errors.Join(err, listener.Wait()); err != nil {
		return nil, err
	}
	var id, transaction int64
	rows, _ := db.Query(ctx, `select id, written_by from orders`) // The rows carry the error.
	_, err = pgx.ForEachRow(rows, []any{&id, &transaction}, func() error {
		if at, heard := committed[transaction]; heard {
			delays = append(delays, at.Sub(acknowledged[id]).Seconds()*1000)
		}
		return nil
	})
	if err == nil && len(delays) != sent {
		err = fmt.Errorf("%d of %d orders landed in time", len(delays), sent)
	}
	return delays, err
}
