package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Pipeline sends statements in one round trip. Their parameters are already in binary form, and the SQL names their types.
type Pipeline struct {
	Tx    pgx.Tx
	batch *pgconn.Batch
}

var binaryFormat = []int16{pgx.BinaryFormatCode}

// Queue adds a statement that is planned afresh, for its tables as they are now.
func (p *Pipeline) Queue(sql string, params [][]byte) {
	if p.batch == nil {
		p.batch = &pgconn.Batch{}
	}
	p.batch.ExecParams(sql, params, nil, binaryFormat, nil)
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
	if p.batch == nil {
		p.batch = &pgconn.Batch{}
	}
	p.batch.ExecPrepared(kept.Name, params, binaryFormat, nil)
	return nil
}

// Send runs what is queued.
func (p *Pipeline) Send(ctx context.Context) error {
	if p.batch == nil {
		return nil
	}
	queued := p.batch
	p.batch = nil
	return p.Tx.Conn().PgConn().ExecBatch(ctx, queued).Close()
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

// UpdateByIndex runs one such statement, and returns how many rows it changed.
func UpdateByIndex(ctx context.Context, tx pgx.Tx, sql string, params [][]byte) (int64, error) {
	p := Pipeline{Tx: tx}
	if err := p.QueueByIndex(ctx, sql, params); err != nil {
		return 0, err
	}
	results, err := tx.Conn().PgConn().ExecBatch(ctx, p.batch).ReadAll()
	if err != nil {
		return 0, err
	}
	return results[1].CommandTag.RowsAffected(), nil
}

// QueryByIndex runs one such statement, which returns a single bigint for each row.
func QueryByIndex(ctx context.Context, tx pgx.Tx, sql string, params [][]byte) ([]int64, error) {
	p := Pipeline{Tx: tx}
	if err := p.QueueByIndex(ctx, sql, params); err != nil {
		return nil, err
	}
	results := tx.Conn().PgConn().ExecBatch(ctx, p.batch)
	var numbers []int64
	for statement := 0; results.NextResult(); statement++ {
		rows := results.ResultReader()
		for rows.NextRow() {
			if statement == 1 { // The others set the planner.
				number, _ := strconv.ParseInt(string(rows.Values()[0]), 10, 64) // It is a bigint as text.
				numbers = append(numbers, number)
			}
		}
		_, _ = rows.Close() // Closing all the results returns the same error.
	}
	return numbers, results.Close()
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
