package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Pipeline sends statements in one round trip. Their parameters are already in binary form, and the SQL names their types.
type Pipeline struct {
	Tx    pgx.Tx
	batch *pgconn.Batch
	// readers has an entry for each queued statement. It is nil for one whose result does not matter.
	readers []resultReader
}

// resultReader is given a statement's result, with its values in binary form.
type resultReader func(*pgconn.ResultReader) error

var binaryFormat = []int16{pgx.BinaryFormatCode}

func (p *Pipeline) next() *pgconn.Batch {
	if p.batch == nil {
		p.batch = &pgconn.Batch{}
	}
	p.readers = append(p.readers, nil)
	return p.batch
}

// Queue adds a statement that is planned afresh, for its tables as they are now.
func (p *Pipeline) Queue(sql string, params [][]byte) {
	p.next().ExecParams(sql, params, nil, binaryFormat, binaryFormat)
}

// QueueInsert adds a statement whose plan is kept. One that scans may not be: it could be planned while its table is small.
func (p *Pipeline) QueueInsert(ctx context.Context, sql string, params [][]byte) error {
	return p.queueKept(ctx, sql, params)
}

func (p *Pipeline) queueKept(ctx context.Context, sql string, params [][]byte) error {
	kept, err := keep(ctx, p.Tx.Conn(), sql)
	if kept == nil {
		p.Queue(sql, params)
		return err
	}
	p.next().ExecPrepared(kept.Name, params, binaryFormat, binaryFormat)
	return nil
}

// queueRow adds a kept statement that returns one row or none. Send passes that to read, and returns its error.
func (p *Pipeline) queueRow(ctx context.Context, sql string, params [][]byte, read func(values [][]byte, found bool) error) error {
	err := p.queueKept(ctx, sql, params)
	p.readers[len(p.readers)-1] = func(result *pgconn.ResultReader) error {
		found := result.NextRow()
		return read(result.Values(), found)
	}
	return err
}

// queueRows is queueRow for a statement that returns many. The values last only for the call.
func (p *Pipeline) queueRows(ctx context.Context, sql string, params [][]byte, visit func(values [][]byte)) error {
	err := p.queueKept(ctx, sql, params)
	p.readers[len(p.readers)-1] = func(result *pgconn.ResultReader) error {
		for result.NextRow() {
			visit(result.Values())
		}
		return nil
	}
	return err
}

// Send runs what is queued. The server's error comes before any reader's.
func (p *Pipeline) Send(ctx context.Context) error {
	if p.batch == nil {
		return nil
	}
	results := p.Tx.Conn().PgConn().ExecBatch(ctx, p.batch)
	readers := p.readers
	p.batch = nil
	p.readers = nil
	var readErr error
	for ; results.NextResult(); readers = readers[1:] {
		if readers[0] != nil && readErr == nil {
			readErr = readers[0](results.ResultReader())
		}
		_, _ = results.ResultReader().Close() // Closing all the results returns the same error.
	}
	return cmp.Or(results.Close(), readErr)
}

// QueueByIndex adds a statement that looks its parameters up in an index, which must exist. Left to itself, the planner
// reads all of a large table for a few thousand keys, and all of a growing one for a few.
func (p *Pipeline) QueueByIndex(ctx context.Context, sql string, params [][]byte) error {
	const planner = `select set_config('enable_hashjoin', %[1]s, true), set_config('enable_mergejoin', %[1]s, true),
		set_config('enable_seqscan', %[1]s, true), set_config('jit', %[1]s, true), set_config('plan_cache_mode', %[2]s, true)`
	if err := p.queueKept(ctx, fmt.Sprintf(planner, "'off'", "'force_generic_plan'"), nil); err != nil {
		return err
	}
	if err := p.queueKept(ctx, sql, params); err != nil {
		return err
	}
	// Null goes back to the session's own value.
	return p.queueKept(ctx, fmt.Sprintf(planner, "null", "null"), nil)
}

// runByIndex runs one such statement, and passes its result to read.
func runByIndex(ctx context.Context, tx pgx.Tx, sql string, params [][]byte, read resultReader) error {
	p := Pipeline{Tx: tx}
	if err := p.QueueByIndex(ctx, sql, params); err != nil {
		return err
	}
	p.readers[1] = read // The others set the planner.
	return p.Send(ctx)
}

// UpdateByIndex runs one such statement, and returns how many rows it changed.
func UpdateByIndex(ctx context.Context, tx pgx.Tx, sql string, params [][]byte) (changed int64, _ error) {
	err := runByIndex(ctx, tx, sql, params, func(result *pgconn.ResultReader) error {
		tag, err := result.Close()
		changed = tag.RowsAffected()
		return err
	})
	return changed, err
}

// QueryByIndex runs one such statement, which returns a single bigint for each row.
func QueryByIndex(ctx context.Context, tx pgx.Tx, sql string, params [][]byte) (numbers []int64, _ error) {
	err := runByIndex(ctx, tx, sql, params, func(result *pgconn.ResultReader) error {
		for result.NextRow() {
			numbers = append(numbers, int8Value(result.Values()[0]))
		}
		return nil
	})
	return numbers, err
}

// keptStatements are a connection's prepared writes. A pooled connection has none.
type keptStatements map[string]*pgconn.StatementDescription

const keptKey = "kept"

func allowKeeping(_ context.Context, conn *pgx.Conn) error {
	conn.PgConn().CustomData()[keptKey] = keptStatements{}
	return nil
}

// keep returns nil if the connection can keep no more.
func keep(ctx context.Context, conn *pgx.Conn, sql string) (_ *pgconn.StatementDescription, err error) {
	const most = 100
	kept, allowed := conn.PgConn().CustomData()[keptKey].(keptStatements)
	if allowed && kept[sql] == nil && len(kept) < most {
		kept[sql], err = conn.Prepare(ctx, sql, sql)
	}
	return kept[sql], err
}
