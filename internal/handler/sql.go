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
	function, err := loadFunction(ctx, q, handler)
	if err != nil {
		return nil, err
	}
	// The server takes text in the client's encoding, so a text[] needs no further conversion.
	body := `m.body, null`
	bodies := "text[]"
	if given.Binary {
		body = `null, m.body`
		bodies = "bytea[]"
	}
	call := fmt.Sprintf(`%s(row($1::text, $2::text, $3::text::int, m.kafka_offset, m.key, m.key_bytes, %s, coalesce(m.headers::jsonb, '[]'), m.produced_at)::tidemark.message)`,
		function.Name, body)
	// Either way the call stays in the select list, so each row that comes back is a call that succeeded.
	results := call + `::text, null`
	if !function.ReturnsText {
		results = `null::text, ` + call
	}
	return &SQL{Body: given, ReturnsText: function.ReturnsText, statement: `
		select ` + results + `
		from (select unnest($4::bigint[]) as kafka_offset, unnest($5::timestamptz[]) as produced_at, unnest($6::text[]) as key,
		             unnest($7::bytea[]) as key_bytes, unnest($8::text[]) as headers, unnest($9::` + bodies + `) as body) m`}, nil
}

// Calls is messages of one partition, ready to be handled in one statement.
type Calls struct {
	handler  *SQL
	origin   model.Origin
	messages []*model.Message
	bodies   [][]byte
}

// Begin starts an empty set of calls.
func (h *SQL) Begin(origin model.Origin) *Calls { return &Calls{handler: h, origin: origin} }

// Add queues a call. An error is the message's own fault, and adds nothing.
func (c *Calls) Add(m *model.Message) error {
	body, err := c.handler.decode(m.Body)
	if err != nil {
		return err
	}
	c.messages = append(c.messages, m)
	c.bodies = append(c.bodies, body)
	return nil
}

func (c *Calls) parameters() [][]byte {
	count := len(c.messages)
	bodyType := uint32(pgtype.TextOID)
	if c.handler.Binary {
		bodyType = pgtype.ByteaOID
	}
	headers := make([][]byte, count)
	for i, m := range c.messages {
		headers[i] = m.Headers.Pack()
	}
	return [][]byte{
		[]byte(c.origin.Consumer), []byte(c.origin.Topic), fmt.Append(nil, c.origin.Partition),
		store.Int8Array(count, func(i int) int64 { return c.messages[i].Offset }),
		store.TimeArray(count, func(i int) time.Time { return c.messages[i].ProducedAt }),
		store.BytesArray(pgtype.TextOID, count, func(i int) []byte {
			if !model.IsText(c.messages[i].Key) {
				return nil
			}
			return c.messages[i].Key
		}),
		store.BytesArray(pgtype.ByteaOID, count, func(i int) []byte { return c.messages[i].Key }),
		store.BytesArray(pgtype.TextOID, count, func(i int) []byte { return headers[i] }),
		store.BytesArray(bodyType, count, func(i int) []byte { return c.bodies[i] }),
	}
}

// Apply makes the calls in order, and returns the messages that the function cancelled.
func (c *Calls) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	// Unprepared, because the user may replace the function with one that returns another type.
	rows := tx.Conn().PgConn().ExecParams(ctx, c.handler.statement, c.parameters(), nil, []int16{pgx.BinaryFormatCode}, nil)
	var refusals []model.Refusal
	succeeded := 0
	for ; rows.NextRow(); succeeded++ {
		if reason := rows.Values()[0]; reason != nil {
			refusals = append(refusals, model.Refusal{Index: succeeded, Reason: model.NewReason(model.ReasonCancelledByHandler, string(reason))})
		}
	}
	_, err := rows.Close()
	// A time-out counts the whole statement, so it says nothing about the call that it happened to stop.
	// Nor does a character that the database lacks, which is refused while all the parameters are read.
	if err != nil && succeeded < len(c.messages) && !store.IsTimeout(err) && !store.IsUntranslatable(err) {
		err = &model.CulpritError{Index: succeeded, Err: err}
	}
	return refusals, err
}

// Explain renders the error of the message added at index.
func (*Calls) Explain(_ context.Context, _ store.Querier, _ int, err error) model.Reason {
	return store.ReasonOf(err)
}

// Release implements Work.
func (*Calls) Release() {}
