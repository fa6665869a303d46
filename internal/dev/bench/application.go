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
	createAccounts = `
		create table accounts (id int primary key, n int, note text);
		insert into accounts select id, 0, repeat('0', 200) from generate_series(0, 9999) id;
		create table sent_accounts (like accounts including all);
		insert into sent_accounts table accounts;`
	callSend = `select tidemark.send($1, $2, $3::text)`
)

// transaction updates a row of a table, and then runs a statement, if it has one.
type transaction struct{ name, table, statement string }

var transactions = []transaction{
	{"inserts into an outbox table", "accounts", `insert into outbox (aggregatetype, aggregateid, payload) values ($1, $2, $3)`},
	{"calls tidemark.send", "accounts", callSend},
	{"fires its table's trigger", "sent_accounts", ""},
}

// The kinds of transaction differ by less than a shared machine does from one second to the next. So they take short
// turns on the same connections, and each gets the same share of the good and the bad seconds.
const turnSpan, turnsOfEach = 200 * time.Millisecond, 40

// commitInTurns has the writers commit as fast as they can, and returns each kind of transaction's commits a second.
func commitInTurns(ctx context.Context, db database) ([]float64, error) {
	commits := make([]atomic.Int64, len(transactions))
	parts, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for writer := range uint64(writers) {
		parts.Go(func() error {
			conn, err := pgx.Connect(ctx, db.URL)
			if err != nil {
				return err
			}
			defer conn.Close(ctx)
			random, orders := rand.New(rand.NewPCG(writer, 1)), newOrderSource(0)
			for err == nil {
				turn := int(time.Since(began) / turnSpan)
				round, kind := turn/len(transactions), turn%len(transactions)
				if round > turnsOfEach {
					break
				}
				id := random.IntN(10_000)
				order, _ := orders.next(id, false)
				err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
					_, err := tx.Exec(ctx, `update `+transactions[kind].table+` set n = n + 1 where id = $1`, id)
					if err == nil && transactions[kind].statement != "" {
						_, err = tx.Exec(ctx, transactions[kind].statement, db.Name, string(order.Key), string(order.Value))
					}
					return err
				})
				// The first round makes the connections and the plans.
				if round > 0 {
					commits[kind].Add(1)
				}
			}
			return err
		})
	}
	err := parts.Wait()
	rates := make([]float64, len(commits))
	for kind := range commits {
		rates[kind] = float64(commits[kind].Load()) / (turnsOfEach * turnSpan).Seconds()
	}
	return rates, err
}

func (b *bench) compareCommits(ctx context.Context) error {
	for _, serves := range []bool{false, true} {
		title := "with the producer stopped"
		if serves {
			title = "with the producer running"
		}
		if !b.only.MatchString(title) {
			continue
		}
		rates, shares := make([]series, len(transactions)), make([]series, len(transactions))
		for range b.rounds {
			measured, err := b.measureCommits(ctx, serves)
			if err != nil {
				return err
			}
			for kind, rate := range measured {
				rates[kind] = append(rates[kind], rate/1000)
				shares[kind] = append(shares[kind], 100*rate/measured[0])
			}
		}
		fmt.Printf("\ncommits: %d writers that each update a row, %s\n", writers, title)
		for kind, t := range transactions {
			fmt.Printf("a transaction that %s: %v thousand a second, %v per cent of the first\n", t.name, rates[kind], shares[kind])
		}
	}
	return nil
}

func (b *bench) measureCommits(ctx context.Context, serves bool) ([]float64, error) {
	db, err := b.newDatabase(ctx, createOutbox+createAccounts)
	if err != nil {
		return nil, err
	}
	rowsTopic := db.Name + "-rows"
	file := fmt.Sprintf(sendingExchange, b.kafka.Address, db.Name, "}, {topic: "+rowsTopic+", table: sent_accounts")
	if err := errors.Join(b.createTimedTopic(ctx, db.Name), b.createTimedTopic(ctx, rowsTopic), b.apply(ctx, db, file)); err != nil {
		return nil, err
	}
	if serves {
		server, err := b.serve(ctx, db, "")
		if err != nil {
			return nil, err
		}
		defer server.Kill()
	}
	return commitInTurns(ctx, db)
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
