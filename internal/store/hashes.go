package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/model"
)

// HashEra says which hashes of a bus's topic count: those written since idempotent processing was last turned on.
type HashEra struct {
	Topic int64
	Era   int32
	On    bool
}

// SwitchHashing begins a new era, unless another thread has just done so.
func SwitchHashing(ctx context.Context, tx pgx.Tx, era HashEra, on bool) error {
	return exec(ctx, tx, `update tidemark.bus_topics set hash_era = hash_era + 1, hashing = $2 where id = $1 and hashing <> $2`, era.Topic, on)
}

// Hash is the body that was last processed for a record.
type Hash struct {
	Record  model.Record
	Body    model.BodyHash
	TopicID model.TopicID
	Key     []byte
	// Era is set in a hash that was loaded.
	Era int32
}

func recordArray(count int, record func(int) *model.Record) []byte {
	return BytesArray(pgtype.UUIDOID, count, func(i int) []byte { return record(i)[:] })
}

// compareRecords gives the index's order, in which neighbours share its pages.
func compareRecords(a, b model.Record) int { return bytes.Compare(a[:], b[:]) }

// LoadHashes finds the hashes, of any era, of those records that have one. It sorts the records.
func LoadHashes(ctx context.Context, tx pgx.Tx, era HashEra, records []model.Record) (hashes []Hash, _ error) {
	slices.SortFunc(records, compareRecords)
	rows := tx.Conn().PgConn().ExecParams(ctx, `
		select h.* from unnest($2::uuid[]) wanted (record),
		lateral (select record, body_hash, topic_id, era from tidemark.hashes where bus_topic_id = $1 and record = wanted.record limit 1) h`,
		[][]byte{int8Param(era.Topic), recordArray(len(records), func(i int) *model.Record { return &records[i] })}, nil, binaryFormat, binaryFormat)
	for rows.NextRow() {
		values := rows.Values()
		hash := Hash{Record: model.Record(values[0]), TopicID: model.TopicID(values[2]), Era: int32(binary.BigEndian.Uint32(values[3]))}
		copy(hash.Body[:], values[1])
		hashes = append(hashes, hash)
	}
	_, err := rows.Close()
	return hashes, err
}

// SaveHashes writes the hashes of distinct records. The fresh ones had none when they were loaded.
func SaveHashes(ctx context.Context, tx pgx.Tx, era HashEra, partition int32, fresh, known []Hash) error {
	const worthASavepoint = 100
	// A plain insert is much cheaper. It fails only if another partition has just had one of the keys.
	if len(fresh) >= worthASavepoint {
		statements := Pipeline{Tx: tx}
		statements.Queue(`savepoint hashing`, nil)
		err := writeHashes(ctx, statements, era, partition, fresh, "")
		if err == nil {
			fresh = nil
		} else if SQLState(err) == uniqueViolation {
			err = exec(ctx, tx, `rollback to savepoint hashing`)
		}
		if err != nil {
			return err
		}
	}
	return writeHashes(ctx, Pipeline{Tx: tx}, era, partition, append(known, fresh...), `
		on conflict (record, bus_topic_id) do update
		set era = excluded.era, partition = excluded.partition, body_hash = excluded.body_hash, topic_id = excluded.topic_id, processed_at = now()`)
}

func writeHashes(ctx context.Context, statements Pipeline, era HashEra, partition int32, hashes []Hash, onConflict string) error {
	if len(hashes) == 0 {
		return nil
	}
	slices.SortFunc(hashes, func(a, b Hash) int { return compareRecords(a.Record, b.Record) })
	err := statements.QueueInsert(ctx, `
		insert into tidemark.hashes (bus_topic_id, era, partition, record, body_hash, topic_id, key)
		select $1::bigint, $2::bigint, $3::bigint, unnest($4::uuid[]), unnest($5::bytea[]), unnest($6::uuid[]), unnest($7::bytea[])`+onConflict,
		[][]byte{
			int8Param(era.Topic), int8Param(int64(era.Era)), int8Param(int64(partition)),
			recordArray(len(hashes), func(i int) *model.Record { return &hashes[i].Record }),
			BytesArray(pgtype.ByteaOID, len(hashes), func(i int) []byte { return hashes[i].Body[:] }),
			BytesArray(pgtype.UUIDOID, len(hashes), func(i int) []byte { return hashes[i].TopicID[:] }),
			BytesArray(pgtype.ByteaOID, len(hashes), func(i int) []byte { return hashes[i].Key }),
		})
	if err != nil {
		return err
	}
	return statements.Send(ctx)
}

// HashFilter chooses hashes. A field left at zero chooses all.
type HashFilter struct {
	Bus           model.BusID
	Topic         string
	Partition     *int32
	Record        *model.Record
	Offset, Limit int
}

// where joins hashes h with their topics t.
func (f HashFilter) where(where *conditions) string {
	where.addIf(true, `t.id = h.bus_topic_id`)
	where.addIf(f.Bus != 0, `t.bus_id = ?`, f.Bus)
	where.addIf(f.Topic != "", `t.topic = ?`, f.Topic)
	where.addIf(f.Partition != nil, `h.partition = ?`, f.Partition)
	if f.Record != nil {
		where.addIf(true, `h.record = ?`, [16]byte(*f.Record))
	}
	return where.sql()
}

// ListHashes lists the hashes that count, the last processed first.
func ListHashes(ctx context.Context, q Querier, f HashFilter) ([]model.KeptHash, error) {
	var where conditions
	return list(ctx, q, func(h *model.KeptHash) []any {
		return []any{(*[16]byte)(&h.Record), (*keyHashScanner)(&h.Body), &h.Key, &h.Bus, &h.Topic, &h.Partition, &h.ProcessedAt}
	}, `select h.record, h.body_hash, h.key, t.bus_id, t.topic, h.partition, h.processed_at from tidemark.hashes h, tidemark.bus_topics t`+
		f.where(&where)+` and h.era = t.hash_era order by h.processed_at desc, h.record`+page(f.Offset, f.Limit), where.args...)
}

// DeleteHashes forgets the chosen hashes, and returns how many there were.
func DeleteHashes(ctx context.Context, q Querier, f HashFilter) (int64, error) {
	var where conditions
	sql := `delete from tidemark.hashes h using tidemark.bus_topics t` + f.where(&where)
	tag, err := q.Exec(ctx, sql, where.args...)
	return tag.RowsAffected(), err
}

// PruneHashes removes old hashes a part at a time, so that processing never waits long for one.
func PruneHashes(ctx context.Context, q Querier) (err error) {
	for more := true; more && err == nil; {
		more, err = changed(ctx, q, `
			delete from tidemark.hashes where ctid = any (array(
			    select ctid from tidemark.hashes where processed_at < now() - (select hash_retention from tidemark.settings)
			    limit 100000 for update skip locked))`)
	}
	return err
}
