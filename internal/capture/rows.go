package capture

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// pinned keeps a row's JSON from depending on the server's settings. With row_security off, a row that a policy hides is
// an error, and not a tombstone. A lock is hardly waited for, since the producer's other topics wait meanwhile.
const pinned = `set local timezone = 'UTC'; set local intervalstyle = 'iso_8601'; set local datestyle = 'ISO, YMD'; set local extra_float_digits = 1;
	set local bytea_output = 'hex'; set local lc_monetary = 'C'; set local row_security = off; set local lock_timeout = '50ms'`

// Reading is what ReadRows has found.
type Reading struct {
	// Failures has a reason for each message whose row could not be read, by its number.
	Failures map[int64]model.Phrase
	// Bytes adds up the bodies. Once it passes the limit, the messages that remain are left as they were.
	Bytes int
	// Rows counts the messages that were filled in.
	Rows int
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*model.Error](err)
	return refused
}

// ReadRows gives each message the key and the present state of its row. A row that is gone gives a tombstone.
// An error is an outage: what is wrong with the table or with one row fails the messages instead.
func ReadRows(ctx context.Context, tx pgx.Tx, p model.Publication, messages []*model.Outgoing, mostBytes int) (Reading, error) {
	r := reader{tx: tx, mostBytes: mostBytes, Reading: Reading{Failures: map[int64]model.Phrase{}}}
	if _, err := tx.Exec(ctx, pinned); err != nil {
		return r.Reading, err
	}
	// What the caller writes next may wait as long as usual. If this fails, so does that.
	defer tx.Exec(ctx, `set local lock_timeout = '5s'`) //nolint:errcheck // See above.
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		r.source, err = Describe(ctx, tx, p)
		return err
	})
	if err == nil {
		err = r.read(ctx, messages)
	} else if isRefusal(err) {
		r.fail(messages, model.PhraseOf(err))
		err = nil
	}
	return r.Reading, lockedIf(err, p)
}

// LockedError means that a publication's rows cannot be read just now.
type LockedError struct {
	Topic string
	cause error
}

func (e *LockedError) Error() string { return e.cause.Error() }
func (e *LockedError) Unwrap() error { return e.cause }

func lockedIf(err error, p model.Publication) error {
	if !store.IsLockTimeout(err) {
		return err
	}
	return &LockedError{Topic: p.Topic, cause: model.Refuse(model.Unavailable,
		"the rows of %v cannot be read while a long transaction, such as ALTER TABLE, holds a lock; sending goes on when it ends", p.Table)}
}

type reader struct {
	Reading
	tx        pgx.Tx
	source    *Source
	mostBytes int
}

func (r *reader) fail(messages []*model.Outgoing, reason model.Phrase) {
	for _, m := range messages {
		r.Failures[m.Number] = reason
	}
}

// read halves the messages until it has found those whose rows cause an error.
func (r *reader) read(ctx context.Context, messages []*model.Outgoing) error {
	err := r.query(ctx, messages, r.source.body)
	if err == nil || store.FaultOf(err) == model.FaultOutage {
		return err
	}
	reason := model.Say("its row cannot be read: %v", store.ReasonOf(err).Phrase())
	if len(messages) > 1 && r.query(ctx, nil, r.source.body) == nil {
		half := len(messages) / 2
		if err := r.read(ctx, messages[:half]); err != nil {
			return err
		}
		return r.read(ctx, messages[half:])
	}
	// The keys are still wanted, so that later messages wait behind these.
	if err := r.query(ctx, messages, "null::bytea"); err != nil && store.FaultOf(err) == model.FaultOutage {
		return err
	}
	r.fail(messages, reason)
	return nil
}

// kafkaKeySQL makes the Kafka key of a row that has the key's columns.
func (s *Source) kafkaKeySQL(row string) string {
	switch {
	case len(s.key) > 1:
		return fmt.Sprintf(`convert_to((select to_json(k.*) from (select %s) k)::text, 'UTF8')`, s.keyColumns(row))
	case s.key[0].Type == "bytea":
		return s.keyColumns(row)
	}
	return fmt.Sprintf(`convert_to(to_json(%s) #>> '{}', 'UTF8')`, s.keyColumns(row))
}

// renamed puts a RowKey of one column under that column's present name. The name is no part of such a row's Kafka key, so
// the row, or its tombstone, is still sent under the key that readers know.
func (s *Source) renamed(rowKey []byte) []byte {
	if len(s.key) > 1 {
		return rowKey
	}
	var parts map[string]json.RawMessage
	if bytes.HasPrefix(rowKey, []byte(`{"`+s.key[0].Name+`":`)) || json.Unmarshal(rowKey, &parts) != nil || len(parts) != 1 {
		return rowKey
	}
	for name, value := range parts {
		if !slices.ContainsFunc(s.table.columns, func(c column) bool { return c.Name == name }) {
			rowKey, _ = json.Marshal(map[string]json.RawMessage{s.key[0].Name: value}) // The value has just been read as JSON.
		}
	}
	return rowKey
}

// query runs under a savepoint. A row that is found gives its own spelling of the key, since equal keys can be spelt
// differently, as a citext is in a child table.
func (r *reader) query(ctx context.Context, messages []*model.Outgoing, body string) error {
	s := r.source
	rowKeys := make([][]byte, len(messages))
	for i, m := range messages {
		rowKeys[i] = s.renamed(m.RowKey)
	}
	before := r.Reading
	err := pgx.BeginFunc(ctx, r.tx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, fmt.Sprintf(`
			select given.n - 1, num_nulls(%[1]s) = 0, coalesce(found.key, %[2]s), found.body
			from unnest($1::bytea[]) with ordinality given (row_key, n) cross join %[6]s
			left join lateral (select %[7]s, %[3]s from %[4]s stored where (%[5]s) = (%[1]s) limit 1) found (key, body) on true`,
			s.keyColumns("wanted"), s.kafkaKeySQL("wanted"), body, s.table.name, s.keyColumns("stored"),
			s.keyRecordSQL(`convert_from(given.row_key, 'UTF8')::jsonb`, "wanted"), s.kafkaKeySQL("stored")),
			rowKeys) // The rows carry the error.
		var (
			place     int
			hasKey    bool
			key, text []byte
		)
		_, err := pgx.ForEachRow(rows, []any{&place, &hasKey, &key, &text}, func() error {
			if !hasKey {
				r.fail(messages[place:place+1], model.Say("a key column of %v has changed, so the row cannot be found; skip this message, and backfill the topic, which sends every row but no tombstones", s.table.name))
			} else if r.Bytes <= r.mostBytes {
				messages[place].Key, messages[place].Body = key, text
				r.Bytes += len(text)
				r.Rows++
			}
			return nil
		})
		return err
	})
	if err != nil {
		r.Reading = before
	}
	return err
}

// EstimateRows is the planner's idea of the table's size, which costs no scan.
func (s *Source) EstimateRows(ctx context.Context, q store.Querier) (int64, error) {
	var plans []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	if err := q.QueryRow(ctx, `explain (format json) select from `+s.table.name).Scan(&plans); err != nil {
		return 0, err
	}
	return int64(plans[0].Plan.Rows), nil
}

// namesKey reports whether a RowKey has every column of the present primary key.
func (s *Source) namesKey(rowKey []byte) bool {
	var parts map[string]json.RawMessage
	return json.Unmarshal(rowKey, &parts) == nil && !slices.ContainsFunc(s.key, func(c column) bool { return parts[c.Name] == nil })
}

// QueueRows queues the keys of the rows that follow a RowKey. After nil, or a key whose columns have since changed, it
// begins with the first row. It returns how many it has queued and the last one's key, which is nil at the end of the table.
func QueueRows(ctx context.Context, tx pgx.Tx, bus model.BusID, p model.Publication, after []byte, most int) (queued int64, last []byte, _ error) {
	if _, err := tx.Exec(ctx, pinned); err != nil {
		return 0, nil, err
	}
	s, err := Describe(ctx, tx, p)
	if err != nil {
		return 0, nil, lockedIf(err, p)
	}
	if !s.namesKey(after) {
		after = nil
	}
	follows := `$4::bytea is null`
	if after != nil {
		follows = fmt.Sprintf(`(%s) > (select * from %s)`, s.keyColumns("stored"), s.keyRecordSQL(`convert_from($4, 'UTF8')::jsonb`, "last"))
	}
	err = tx.QueryRow(ctx, fmt.Sprintf(`
		with queued as (
		    insert into tidemark.queue (bus_id, topic, row_key)
		    select $1, $2, %s from %s stored where %s order by %s limit $3
		    returning id, row_key)
		select count(*), (select convert_to(row_key::text, 'UTF8') from queued order by id desc limit 1) from queued`,
		s.rowKeySQL("stored", s.key), s.table.name, follows, s.keyColumns("stored")), bus, s.publication.Topic, most, after).Scan(&queued, &last)
	if queued < int64(most) {
		last = nil
	}
	return queued, last, lockedIf(err, p)
}
