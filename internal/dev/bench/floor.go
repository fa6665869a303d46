package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/store"
)

// The bare contenders write batches of this size on so many connections.
const bareBatch, bareConnections = 5000, 2

// columns is a batch of rows as text, a slice for each column.
type columns [][][]byte

func (c columns) queue(statements *pgconn.Batch, sql string) {
	arrays := make([][]byte, len(c))
	types := make([]uint32, len(c))
	for i, values := range c {
		arrays[i] = store.BytesArray(pgtype.TextOID, len(values), func(n int) []byte { return values[n] })
		types[i] = pgtype.TextArrayOID
	}
	statements.ExecParams(sql, arrays, types, []int16{pgx.BinaryFormatCode}, nil)
}

// upsertSQL takes columns as "name type", of which the first is the key.
func upsertSQL(table string, columns ...string) (insert, onConflict string) {
	var names, values, updates []string
	for i, column := range columns {
		name, kind, _ := strings.Cut(column, " ")
		names = append(names, name)
		values = append(values, fmt.Sprintf("unnest($%d)::%s", i+1, kind))
		updates = append(updates, name+" = excluded."+name)
	}
	return fmt.Sprintf("insert into %s (%s) select %s", table, strings.Join(names, ", "), strings.Join(values, ", ")),
		fmt.Sprintf(" on conflict (%s) do update set %s", names[0], strings.Join(updates[1:], ", "))
}

// writeBare runs each batch that feed makes as one transaction, and returns how long all took.
func writeBare(ctx context.Context, db database, feed func(context.Context, chan<- *pgconn.Batch) error) (measurement, error) {
	began := time.Now()
	batches := make(chan *pgconn.Batch, bareConnections)
	parts, ctx := errgroup.WithContext(ctx)
	for range bareConnections {
		parts.Go(func() error {
			// Otherwise the planner would read a whole table to delete a few rows, which Tidemark does not let it.
			conn, err := pgconn.Connect(ctx, db.URL+"&enable_seqscan=off&enable_hashjoin=off&enable_mergejoin=off")
			if err == nil {
				defer conn.Close(ctx)
			}
			for batch := range batches {
				if err == nil {
					err = conn.ExecBatch(ctx, batch).Close()
				}
			}
			return err
		})
	}
	parts.Go(func() error {
		defer close(batches)
		return feed(ctx, batches)
	})
	err := parts.Wait()
	return measurement{took: time.Since(began)}, err
}

// floor is the least that a sink must do: fixed columns, no group, no inbox and no position. It runs in this process.
func (b *bench) floor(o orders) load {
	fields := []string{"id bigint", "customer text", "status text", "total numeric", "currency text", "items int", "paid boolean", "created_at timestamptz", "note text"}
	insert, onConflict := upsertSQL("orders", fields...)
	feed := func(ctx context.Context, batches chan<- *pgconn.Batch) error {
		client, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.Address), kgo.ConsumeTopics(o.name))
		if err != nil {
			return err
		}
		defer client.Close()
		decoder := new(jx.Decoder)
		for read := 0; read < o.count && err == nil; {
			fetches := client.PollRecords(ctx, bareBatch)
			rows := make(columns, len(fields))
			err = fetches.Err()
			for record := range fetches.RecordsAll() {
				read++
				decoder.ResetBytes(record.Value)
				// The fields come in the columns' order, and no string has an escape.
				members, _ := decoder.ObjIter()
				for i := 0; members.Next(); i++ {
					raw, _ := decoder.Raw()
					rows[i] = append(rows[i], bytes.Trim(raw, `"`))
				}
			}
			batch := &pgconn.Batch{}
			rows.queue(batch, insert+onConflict)
			batches <- batch
		}
		return err
	}
	return func(ctx context.Context, db database) (measurement, error) { return writeBare(ctx, db, feed) }
}
