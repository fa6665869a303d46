package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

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
}

// LoadHashes finds the hashes of those records that have one.
func LoadHashes(ctx context.Context, q Querier, era HashEra, records []model.Record) ([]Hash, error) {
	return list(ctx, q, func(h *Hash) []any {
		return []any{(*keyHashScanner)(&h.Record), (*keyHashScanner)(&h.Body), (*[16]byte)(&h.TopicID)}
	}, `
		select h.* from unnest($3::bytea[]) wanted (record),
		lateral (select record, body_hash, topic_id from tidemark.hashes where bus_topic_id = $1 and record = wanted.record and era = $2 limit 1) h`,
		era.Topic, era.Era, column(records, func(r *model.Record) []byte { return r[:] }))
}

// SaveHashes inserts or replaces the hashes of distinct records.
func SaveHashes(ctx context.Context, tx pgx.Tx, era HashEra, partition int32, hashes []Hash) error {
	return exec(ctx, tx, `
		insert into tidemark.hashes (bus_topic_id, era, partition, record, body_hash, topic_id, key)
		select $1, $2, $3, unnest($4::bytea[]), unnest($5::bytea[]), unnest($6::uuid[]), unnest($7::bytea[])
		on conflict (bus_topic_id, record) do update
		set era = excluded.era, partition = excluded.partition, body_hash = excluded.body_hash, topic_id = excluded.topic_id, processed_at = now()`,
		era.Topic, era.Era, partition,
		column(hashes, func(h *Hash) []byte { return h.Record[:] }), column(hashes, func(h *Hash) []byte { return h.Body[:] }),
		column(hashes, func(h *Hash) [16]byte { return h.TopicID }), column(hashes, func(h *Hash) []byte { return h.Key }))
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
		where.addIf(true, `h.record = ?`, f.Record[:])
	}
	return where.sql()
}

// ListedHash is a hash in a list.
type ListedHash struct {
	Hash
	Bus model.BusID
	model.TopicPartition
	ProcessedAt time.Time
}

// ListHashes lists the hashes that count, the last processed first.
func ListHashes(ctx context.Context, q Querier, f HashFilter) ([]ListedHash, error) {
	var where conditions
	return list(ctx, q, func(h *ListedHash) []any {
		return []any{(*keyHashScanner)(&h.Record), (*keyHashScanner)(&h.Body), &h.Key, &h.Bus, &h.Topic, &h.Partition, &h.ProcessedAt}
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
