package handler

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// SQL calls a PostgreSQL function once for each message.
type SQL struct {
	Body
	ReturnsText bool
	statement   string
}

// NewSQL looks the handler's function up.
func NewSQL(ctx context.Context, q store.Querier, handler model.Handler, given Body) (*SQL, error) {
	function, err := store.LoadFunction(ctx, q, handler)
	if err != nil {
		return nil, err
	}
	body := `convert_from(m.body, 'UTF8'), null`
	if given.Binary {
		body = `null, m.body`
	}
	call := fmt.Sprintf(`%s(row($1::text, $2::text, $3::int, m.kafka_offset, case when m.key_is_text then convert_from(m.key, 'UTF8') end, m.key,
		%s, coalesce(convert_from(m.headers, 'UTF8'), '[]')::jsonb, m.produced_at)::tidemark.message)`, function.Name, body)
	// Either way the call stays in the select list, so each row that comes back is a call that succeeded.
	results := call + `::text, null`
	if !function.ReturnsText {
		results = `null::text, ` + call
	}
	return &SQL{Body: given, ReturnsText: function.ReturnsText, statement: `
		select ` + results + `
		from unnest($4::bigint[], $5::bool[], $6::bytea[], $7::bytea[], $8::bytea[], $9::timestamptz[])
		     m (kafka_offset, key_is_text, key, body, headers, produced_at)`}, nil
}

// Calls is messages of one partition, ready to be handled in one statement.
type Calls struct {
	handler               *SQL
	origin                model.Origin
	offsets               []int64
	keyIsText             []bool
	keys, bodies, headers pgtype.FlatArray[[]byte]
	times                 []time.Time
}

// Begin starts an empty set of calls.
func (h *SQL) Begin(origin model.Origin) *Calls { return &Calls{handler: h, origin: origin} }

// Add queues a call. An error is the message's own fault, and adds nothing.
func (c *Calls) Add(m *model.Message) error {
	body, err := c.handler.decode(m.Body)
	if err != nil {
		return err
	}
	c.offsets, c.times = append(c.offsets, m.Offset), append(c.times, m.ProducedAt)
	c.keyIsText = append(c.keyIsText, model.IsText(m.Key))
	c.keys, c.bodies, c.headers = append(c.keys, m.Key), append(c.bodies, body), append(c.headers, m.Headers.Pack())
	return nil
}

// Apply makes the calls in order, and returns the messages that the function cancelled.
func (c *Calls) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	// Unprepared, because the user may replace the function with one that returns another type.
	rows, err := tx.Query(ctx, c.handler.statement, pgx.QueryExecModeDescribeExec,
		c.origin.Consumer, c.origin.Topic, c.origin.Partition, c.offsets, c.keyIsText, c.keys, c.bodies, c.headers, c.times)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var refusals []model.Refusal
	succeeded := 0
	for ; rows.Next(); succeeded++ {
		if reason := rows.RawValues()[0]; reason != nil {
			refusals = append(refusals, model.Refusal{Index: succeeded, Reason: string(reason)})
		}
	}
	err = rows.Err()
	// A time-out counts the whole statement, so it says nothing about the call that it happened to stop.
	if err != nil && succeeded < len(c.offsets) && !store.IsTimeout(err) {
		err = &model.CulpritError{Index: succeeded, Err: err}
	}
	return refusals, err
}

// Explain renders the error of the message added at index.
func (*Calls) Explain(_ context.Context, _ store.Querier, _ int, err error) string {
	return store.Describe(err)
}
