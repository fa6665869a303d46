//go:build unix

package main

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
)

// The application also sends. Each of its transactions locks an account, and writes an event for each message.
// The events that the database ends with are what Kafka must have, in their order for each account.
// Each transaction also writes or deletes a row of the table stock, which triggers send.

const (
	outgoingTopic, stockTopic = "outgoing", "stock"
	// isOut is the condition that a row belongs to the producer of those topics.
	isOut = `bus_id = (select id from tidemark.buses where name = 'out')`
	// largestOutgoing is the topic's limit until the end. Bad messages are larger.
	largestOutgoing = "300000"
	appWriters      = 3

	sendingSchema = `
		create table accounts (id int primary key, n int);
		insert into accounts select id, 0 from generate_series(0, 99) id;
		create table events (n bigint generated always as identity primary key, account int, name text);
		create table stock (id text primary key, serial int, name text);`
	sendEvents = `
		with written as (insert into events (account, name) select $1, unnest($2::text[]) returning n, name)
		select count(tidemark.send('outgoing', $1::int::text, name || ' ' || $3)) from (select * from written order by n) ordered`
)

// application is what the writers know, whatever the database later says.
type application struct {
	mu sync.Mutex
	// commits has each transaction for which COMMIT was sent, and messages counts the events of the acknowledged ones.
	commits  []commit
	messages atomic.Int64
	// losses are the periods whose commits a restore or an asynchronous failover may have taken back.
	losses []period
	// mayRepeat counts, for each event's name and each key of stock, the times that a backup or a standby had it unsent.
	mayRepeat map[string]int
}

type period struct{ from, until time.Time }

type commit struct {
	period
	firstEvent, stockKey string
	isAcknowledged       bool
}

func (c commit) String() string { return "the commit of " + c.firstEvent }

// noteLoss records that the database has gone back to some moment since from.
func (a *application) noteLoss(from time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.losses = append(a.losses, period{from, time.Now()})
}

// sendSteadily returns once stop is closed. A fifth of its transactions are rolled back, and some stay open for a while.
func (w *world) sendSteadily(ctx context.Context, stop <-chan struct{}, random *rand.Rand, writer int) error {
	for serial := 0; ctx.Err() == nil; time.Sleep(burstInterval) {
		// Faults break the connection, and what became of that transaction shows in the events.
		err := w.withDatabase(ctx, func(conn *pgx.Conn) error {
			for {
				select {
				case <-stop:
					return nil
				case <-time.After(burstInterval):
				}
				serial++
				if err := w.application.transact(ctx, conn, random, writer, serial); err != nil {
					return err
				}
			}
		})
		if err == nil {
			return nil
		}
	}
	return ctx.Err()
}

func (a *application) transact(ctx context.Context, conn *pgx.Conn, random *rand.Rand, writer, serial int) error {
	const heldAccounts = 5
	account, messages, padding := random.IntN(100), 1+random.IntN(30), ""
	if random.IntN(400) == 0 {
		account, messages = random.IntN(heldAccounts), 1
		noise := make([]byte, 450_000)
		cryptorand.Read(noise)
		padding = base64.StdEncoding.EncodeToString(noise)
	}
	end := "commit"
	if random.IntN(5) == 0 {
		end = "rollback"
	}
	names := make([]string, messages)
	for i := range names {
		names[i] = fmt.Sprint(end, "-", writer, "-", serial, "-", i)
	}
	// A writer has keys of its own, which move on as those of rules do.
	key := fmt.Sprint("stock-", writer, "-", serial/4+random.IntN(3))
	change := fmt.Sprintf(`insert into stock values ('%s', %d, '%s') on conflict (id) do update set serial = excluded.serial, name = excluded.name`, key, serial, names[0])
	if random.IntN(5) == 0 {
		change = fmt.Sprintf(`delete from stock where id = '%s'`, key)
	}
	began := time.Now()
	_, err := conn.Exec(ctx, fmt.Sprintf(`begin; update accounts set n = n + 1 where id = %d; %s`, account, change))
	if err == nil {
		_, err = conn.Exec(ctx, sendEvents, account, names, padding)
	}
	if err != nil {
		return err
	}
	if random.IntN(50) == 0 {
		pause(random, time.Second)
	}
	_, err = conn.Exec(ctx, end)
	if end == "commit" {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.commits = append(a.commits, commit{period{began, time.Now()}, names[0], key, err == nil})
		if err == nil {
			a.messages.Add(int64(messages))
		}
	}
	return err
}

// loseReceipt strikes after Kafka has committed a batch and before the database knows. It ends the sender's connection,
// or its whole process.
func (w *world) loseReceipt(ctx context.Context, random *rand.Rand) error {
	const waiter = `from pg_stat_activity where wait_event_type = 'Lock' and query like '%insert into tidemark.receipts%'`
	killsProcess := random.IntN(2) == 0
	var killed *node
	err := w.withDatabase(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `begin; lock table tidemark.receipts in share mode`); err != nil {
			return err
		}
		if err := w.awaitTrue(ctx, "a receipt", `select count(*) > 0 `+waiter); err != nil {
			return err
		}
		var owner int
		err := conn.QueryRow(ctx, `select coalesce(max(pid), 0) from tidemark.workers join tidemark.producers on owner = id where `+isOut).Scan(&owner)
		for i := range w.nodes {
			// A process that another fault has in hand is left to that one.
			if n := &w.nodes[i]; killsProcess && n.mu.TryLock() {
				if n.process == nil || n.process.Process.Pid != owner {
					n.mu.Unlock()
					continue
				}
				killed = n
				n.kill()
			}
		}
		return errors.Join(err, w.exec(ctx, `select pg_terminate_backend(pid, 5000) `+waiter))
	})
	if killed == nil {
		return err
	}
	defer killed.mu.Unlock()
	return errors.Join(err, w.launch(ctx, killed))
}

// noteUnsent allows each message that a backup or a standby has still to send to come once more.
func (w *world) noteUnsent(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `
		select case when topic = 'stock' then key else split_part(convert_from(body, 'UTF8'), ' ', 1) end from (
		    select topic, substring(row_key::text from 'stock-[0-9-]+') as key, body from tidemark.queue where `+isOut+`
		    union all
		    select convert_from(topic, 'UTF8'), convert_from(key, 'UTF8'), body from tidemark.sealed_batches, unnest(topics, keys, bodies) m (topic, key, body)
		    where `+isOut+` and number > (select max(number) from tidemark.receipts where `+isOut+`)
		) unsent`) // The rows carry the error.
	var name string
	_, err = pgx.ForEachRow(rows, []any{&name}, func() error {
		w.application.mayRepeat[name]++
		return nil
	})
	return err
}

// resumeIfAsked answers the question that a producer asks when Kafka is ahead of a restored database.
//
// One new receipt does not show that the producer goes on. A sender that outlives the restore may confirm a batch that the
// backup has, and then send the one that it had sealed ahead, which the backup lacks.
func (w *world) resumeIfAsked(ctx context.Context) error {
	const lastReceipt = `select coalesce(max(number), 0) from tidemark.receipts where ` + isOut
	var before int64
	err := w.insist(ctx, func() error { return w.observer.QueryRow(ctx, lastReceipt).Scan(&before) })
	if err != nil {
		return err
	}
	err = w.awaitTrue(ctx, "the producer to halt or to go on",
		`select halt is not null or (`+lastReceipt+`) > $1 from tidemark.producers where `+isOut, before+1)
	if err != nil {
		return err
	}
	return w.insist(ctx, func() error {
		if output, err := w.tidemark(ctx, "", "resume out"); !strings.Contains(output, "has not halted") {
			return err
		}
		return nil
	})
}

// sentEvent is an event, as the database or Kafka has it.
type sentEvent struct{ account, name, id string }

func (e sentEvent) String() string { return "sent " + e.name + " of account " + e.account }

// stockRow is a row of the table stock. It is zero for one that does not exist.
type stockRow struct {
	Serial int    `json:"serial"`
	Name   string `json:"name"`
}

// stockChange is a message of the topic stock.
type stockChange struct {
	key, id string
	row     stockRow
}

func (c stockChange) String() string { return "sent row " + c.key }

// healSending lets the topic take the bad messages, retries them, and collects both sides.
func (t *trial) healSending(ctx context.Context, h *history) error {
	const drained = `select not exists (table tidemark.queue) and (select max(number) from tidemark.sealed_batches where ` + isOut + `) =
		(select max(number) from tidemark.receipts where ` + isOut + `) is not false`
	err := t.awaitTrue(ctx, "large messages, and only those, to have failed",
		drained+` and not exists (select from tidemark.unsent where status = 'failed' and length(body) < 600000)`)
	if err != nil {
		return err
	}
	err = await(ctx, "the outbox to drain", func() error {
		_, err := t.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Op: kadm.DeleteConfig, Name: "max.message.bytes"}}, outgoingTopic)
		_, retryErr := t.tidemark(ctx, "", "outbox retry out")
		return errors.Join(err, retryErr, t.withDatabase(ctx, func(conn *pgx.Conn) error {
			var isDone bool
			err := conn.QueryRow(ctx, drained+` and not exists (select from tidemark.unsent where status <> 'moved')`).Scan(&isDone)
			if err == nil && !isDone {
				err = errors.New("some messages are unsent")
			}
			return err
		}))
	})
	if err != nil {
		return err
	}
	h.mayRepeat, h.commits, h.losses = t.application.mayRepeat, t.application.commits, t.application.losses
	var unreadable error
	_, err = t.traffic.readCommitted(ctx, []string{outgoingTopic, stockTopic}, func(r *kgo.Record) {
		switch {
		case len(r.Headers) != 1 || r.Headers[0].Key != model.MessageIDHeader: // The record that ends the partition.
		case r.Topic == stockTopic:
			change := stockChange{key: string(r.Key), id: string(r.Headers[0].Value)}
			if r.Value != nil {
				unreadable = cmp.Or(unreadable, json.Unmarshal(r.Value, &change.row))
			}
			h.stockChanges = append(h.stockChanges, change)
		default:
			name, _, _ := strings.Cut(string(r.Value), " ")
			h.sent = append(h.sent, sentEvent{account: string(r.Key), name: name, id: string(r.Headers[0].Value)})
		}
	})
	return errors.Join(err, unreadable, t.withDatabase(ctx, func(conn *pgx.Conn) error {
		if err := conn.QueryRow(ctx, `select coalesce(jsonb_object_agg(id, stock), '{}') from stock`).Scan(&h.stock); err != nil {
			return err
		}
		var e sentEvent
		rows, _ := conn.Query(ctx, `select account::text, name from events order by n`) // The rows carry the error.
		_, err := pgx.ForEachRow(rows, []any{&e.account, &e.name}, func() error {
			h.events = append(h.events, e)
			return nil
		})
		return err
	}))
}

// checkSent compares Kafka with the events. A restore or an asynchronous failover removes the last events, and Kafka may still have those.
func (h history) checkSent(v *verdict) {
	places := make(map[string]int, len(h.events))
	for i, e := range h.events {
		places[e.name] = i + 1
	}
	times, ids, last := map[string]int{}, map[string]string{}, map[string]int{}
	for _, e := range h.sent {
		times[e.name]++
		switch place := places[e.name]; {
		case strings.HasPrefix(e.name, "rollback"):
			v.add(aborted, 1, e)
		case times[e.name] > 1+h.mayRepeat[e.name]:
			v.add(repeated, 1, e)
		case times[e.name] > 1 && ids[e.name] != e.id, place > 0 && h.events[place-1].account != e.account:
			v.add(altered, 1, e)
		case times[e.name] > 1 || place == 0:
		case place < last[e.account]:
			v.add(reordered, 1, e)
		default:
			last[e.account] = place
		}
		ids[e.name] = e.id
	}
	for _, e := range h.events {
		if times[e.name] == 0 {
			v.add(lost, 1, e)
		}
	}
	for _, c := range h.commits {
		if c.isAcknowledged && places[c.firstEvent] == 0 && !h.mayBeLost(c) {
			v.add(lost, 1, c)
		}
	}
}

func (h history) mayBeLost(c commit) bool {
	return slices.ContainsFunc(h.losses, func(loss period) bool { return c.until.After(loss.from) && c.from.Before(loss.until) })
}

// checkStock replays the topic of the table, which must give the table. Kafka may be ahead of it only for the keys whose
// commits may have been taken back.
func (h history) checkStock(v *verdict) {
	mayDiffer := map[string]bool{}
	for _, c := range h.commits {
		mayDiffer[c.stockKey] = mayDiffer[c.stockKey] || h.mayBeLost(c)
	}
	replayed, newest, seen, repeats := map[string]stockRow{}, map[string]int{}, map[string]bool{}, map[string]int{}
	for _, change := range h.stockChanges {
		if seen[change.id] {
			repeats[change.key]++
		}
		switch {
		case strings.HasPrefix(change.row.Name, "rollback"):
			v.add(aborted, 1, change)
		case seen[change.id] && repeats[change.key] > h.mayRepeat[change.key]:
			v.add(repeated, 1, change)
		case change.row != stockRow{} && change.row.Serial < newest[change.key] && !mayDiffer[change.key] && h.mayRepeat[change.key] == 0:
			v.add(reordered, 1, change)
		}
		seen[change.id] = true
		replayed[change.key] = change.row
		newest[change.key] = max(newest[change.key], change.row.Serial)
	}
	for key, isExcused := range mayDiffer {
		if !isExcused && replayed[key] != h.stock[key] {
			v.add(wrongRow, 1, stockChange{key: key})
		}
	}
}
