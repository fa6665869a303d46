package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// What sending costs the application, and how soon its messages can be read.

const (
	writers        = 8
	createAccounts = `create table accounts (id int primary key, n int, note text); insert into accounts select id, 0, repeat('0', 200) from generate_series(0, 9999) id;`
	callSend       = `select tidemark.send($1, $2, $3::text)`
)

// commitFor has the writers commit as fast as they can. Each transaction updates an account, and then runs the statement, if any.
func commitFor(ctx context.Context, db database, span time.Duration, statement string) (commits int64, _ error) {
	var total atomic.Int64
	parts, ctx := errgroup.WithContext(ctx)
	until := time.Now().Add(span)
	for writer := range uint64(writers) {
		parts.Go(func() error {
			conn, err := pgx.Connect(ctx, db.URL)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			random, orders := rand.New(rand.NewPCG(writer, 1)), newOrderSource(0)
			for ; err == nil && time.Now().Before(until); total.Add(1) {
				id := random.IntN(10_000)
				err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
					_, err := tx.Exec(ctx, `update accounts set n = n + 1 where id = $1`, id)
					if order, _ := orders.next(id, false); err == nil && statement != "" {
						_, err = tx.Exec(ctx, statement, db.Name, string(order.Key), string(order.Value))
					}
					return err
				})
			}
			return err
		})
	}
	err := parts.Wait()
	return total.Load(), err
}

func (b *bench) compareCommits(ctx context.Context) error {
	const span, table = 5 * time.Second, ", table: accounts"
	variant := func(name, statement, publication string, serves bool) contender {
		return contender{name: name, schema: createOutbox + createAccounts, messages: 1000, load: func(ctx context.Context, db database) (m measurement, err error) {
			file := fmt.Sprintf(sendingExchange, b.kafka.Address, db.Name, publication)
			if err := errors.Join(b.createTimedTopic(ctx, db.Name), b.apply(ctx, db, file)); err != nil {
				return m, err
			}
			if serves {
				server, err := b.serve(ctx, db, "")
				if err != nil {
					return m, err
				}
				defer server.Kill()
			}
			commits, err := commitFor(ctx, db, span, statement)
			m.took = span * 1000 / time.Duration(max(commits, 1))
			return m, err
		}}
	}
	return b.contest(ctx, fmt.Sprintf("commits: %d writers that each update a row", writers),
		variant("and insert into an outbox table", `insert into outbox (aggregatetype, aggregateid, payload) values ($1, $2, $3)`, "", false),
		variant("and call tidemark.send", callSend, "", false),
		variant("of a table with triggers", "", table, false),
		variant("and call tidemark.send, while the producer runs", callSend, "", true),
		variant("of a table with triggers, while the producer runs", "", table, true))
}

// timeSendingLatency first has an empty queue. Then a transaction stays open for minutes, so that no sent row can be vacuumed.
func (b *bench) timeSendingLatency(ctx context.Context) error {
	const perSecond, deadRows, openMinutes = 1000, 300_000, 3
	report := func(when string, delays series) {
		fmt.Printf("%s: the median %.0f ms, the 99th percentile %.0f ms\n", when, delays.median(), slices.Sorted(slices.Values(delays))[len(delays)*99/100])
	}
	fmt.Printf("\nsending-latency: %d commits a second, from each commit to a reader of committed records\n", perSecond)
	for range b.rounds {
		delays, err := b.measureSendingLatency(ctx, perSecond, 0, steadySpan)
		if err != nil {
			return err
		}
		report("with an empty queue", delays)
		if delays, err = b.measureSendingLatency(ctx, perSecond, deadRows, openMinutes*time.Minute); err != nil {
			return err
		}
		const perMinute = 60 * perSecond
		for minute := range openMinutes {
			report(fmt.Sprintf("in minute %d of an open transaction, from %d dead rows", minute+1, deadRows+minute*perMinute), delays[minute*perMinute:][:perMinute])
		}
	}
	return nil
}

func (b *bench) measureSendingLatency(ctx context.Context, perSecond, deadRows int, span time.Duration) (delays series, _ error) {
	const countSent = `select coalesce(max(total), 0) from tidemark.receipts`
	db, err := b.newDatabase(ctx, "")
	if err == nil {
		err = b.createTimedTopic(ctx, db.Name)
	}
	if err != nil {
		return nil, err
	}
	server, err := b.serve(ctx, db, fmt.Sprintf(sendingExchange, b.kafka.Address, db.Name, ""))
	if err != nil {
		return nil, err
	}
	defer server.Kill()
	open, err := pgx.Connect(ctx, db.URL)
	if err != nil {
		return nil, err
	}
	defer open.Close(ctx)
	if deadRows > 0 {
		_, err = open.Exec(ctx, `begin isolation level repeatable read; select tidemark.send(current_database(), null, 'never')`)
	}
	if err == nil {
		_, err = db.Exec(ctx, `select count(tidemark.send($1, null, '')) from generate_series(0, $2)`, db.Name, deadRows)
	}
	if err == nil {
		err = awaitCount(ctx, db, countSent, deadRows+1)
	}
	if err != nil {
		return nil, err
	}
	reader, err := b.newCommittedReader(db.Name)
	if err != nil {
		return nil, err
	}
	defer reader.Close()

	warming, count := perSecond*int(warmUp.Seconds()/2), perSecond*int((warmUp/2+span).Seconds())
	committed, read := make([]time.Time, count), make([]time.Time, count)
	parts, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for writer := range writers {
		parts.Go(func() error {
			conn, err := pgx.Connect(ctx, db.URL)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			orders := newOrderSource(0)
			for id := writer; err == nil && id < count; id += writers {
				time.Sleep(time.Until(began.Add(time.Duration(id) * time.Second / time.Duration(perSecond))))
				order, _ := orders.next(id, false)
				_, err = conn.Exec(ctx, callSend, db.Name, string(order.Key), string(order.Value))
				committed[id] = time.Now()
			}
			return err
		})
	}
	parts.Go(func() error {
		waiting, cancel := context.WithTimeout(ctx, span+time.Minute)
		defer cancel()
		for seen := 0; seen < count; {
			fetches := reader.PollFetches(waiting)
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("%d of %d orders were read: %w", seen, count, err)
			}
			for record := range fetches.RecordsAll() {
				if id, err := strconv.Atoi(string(record.Key)); err == nil {
					read[id] = time.Now()
					seen++
				}
			}
		}
		return nil
	})
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	for id := warming; id < count; id++ {
		delays = append(delays, read[id].Sub(committed[id]).Seconds()*1000)
	}
	return delays, nil
}
