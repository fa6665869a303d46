package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// ownWrite keeps the register's triggers, which follow edits made in SQL, quiet for this transaction.
const ownWrite = `select set_config('tidemark.own_write', 'on', true)`

// setPosition never writes before the partition's newest period, whatever the clock does. It writes nothing unless
// the position is $7, or that is null.
const setPosition = `
	insert into tidemark.positions (period, bus_id, topic, partition, position, set_at, topic_id, leader_epoch)
	select greatest(date_trunc('hour', clock_timestamp(), 'UTC'), newest.period), $1::bigint, $2::text, $3::bigint, $4::bigint, clock_timestamp(),
	       nullif($5::uuid, '00000000-0000-0000-0000-000000000000'), nullif($6::bigint, -1)
	from (select) once left join (
	    select period, position from tidemark.positions where (bus_id, topic, partition) = ($1, $2, $3::bigint)
	    order by period desc limit 1) newest on true
	where coalesce($7::bigint = coalesce(newest.position, -1), true)
	on conflict (bus_id, topic, partition, period) do update
	set position = excluded.position, set_at = excluded.set_at, topic_id = excluded.topic_id, leader_epoch = excluded.leader_epoch
	returning true`

// queueMove writes an advance's position, if the stored one is where it begins.
func queueMove(ctx context.Context, statements *Pipeline, advance Advance) error {
	claim, to := advance.Claim, advance.To
	params := [][]byte{
		int8Param(int64(claim.Bus)), []byte(claim.Topic), int8Param(int64(claim.Partition)),
		int8Param(to.Offset), to.TopicID[:], int8Param(int64(to.Epoch)), int8Param(advance.From),
	}
	return statements.queueRow(ctx, setPosition, params, func(_ [][]byte, found bool) error { return fencedUnless(found) })
}

// SetPosition writes a position. The caller holds the partition's fence.
func SetPosition(ctx context.Context, tx pgx.Tx, bus model.BusID, tp model.TopicPartition, p model.Position) error {
	batch := &pgx.Batch{}
	batch.Queue(ownWrite)
	batch.Queue(setPosition, bus, tp.Topic, tp.Partition, p.Offset, [16]byte(p.TopicID), p.Epoch, nil)
	return tx.SendBatch(ctx, batch).Close()
}

// ForgetPosition deletes a partition's rows.
func ForgetPosition(ctx context.Context, tx pgx.Tx, bus model.BusID, tp model.TopicPartition) error {
	if err := exec(ctx, tx, ownWrite); err != nil {
		return err
	}
	return exec(ctx, tx, `delete from tidemark.positions where bus_id = $1 and topic = $2 and partition = $3`, bus, tp.Topic, tp.Partition)
}

// ForgetAllPositions deletes a bus's rows.
func ForgetAllPositions(ctx context.Context, tx pgx.Tx, bus model.BusID) error {
	if err := exec(ctx, tx, ownWrite); err != nil {
		return err
	}
	return exec(ctx, tx, `delete from tidemark.positions where bus_id = $1`, bus)
}

const commitColumns = `
	select topic, partition, position, coalesce(topic_id, '00000000-0000-0000-0000-000000000000'),
	       coalesce(leader_epoch, -1), period, set_at`

func commitFields(c *model.Commit) []any {
	return []any{&c.Topic, &c.Partition, &c.Offset, (*[16]byte)(&c.TopicID), &c.Epoch, &c.Period, &c.SetAt}
}

// CurrentPositions lists a bus's positions.
func CurrentPositions(ctx context.Context, q Querier, bus model.BusID) ([]model.Commit, error) {
	return list(ctx, q, commitFields, commitColumns+` from tidemark.current_positions where bus_id = $1`, bus)
}

// Reading is the stored side of a bus's positions.
type Reading struct {
	// Begun lists the topics that the bus has ever read, and Readers its claimed partitions.
	Begun   []string
	Commits []model.Commit
	Readers []Reader
}

// Readings loads the Reading of each bus, in one round trip.
func Readings(ctx context.Context, q Querier, buses ...model.Bus) ([]Reading, error) {
	readings := make([]Reading, len(buses))
	batch := &pgx.Batch{}
	for i, bus := range buses {
		queueList(batch, &readings[i].Begun, func(topic *string) []any { return []any{topic} }, `select topic from tidemark.bus_topics where bus_id = $1`, bus.ID)
		queueList(batch, &readings[i].Commits, commitFields, commitColumns+` from tidemark.current_positions where bus_id = $1`, bus.ID)
		queueList(batch, &readings[i].Readers, func(r *Reader) []any { return []any{&r.Topic, &r.Partition, &r.Consumer} },
			`select topic, partition, reader_id from tidemark.partitions where bus_id = $1 and token is not null`, bus.ID)
	}
	return readings, q.SendBatch(ctx, batch).Close()
}

// CurrentPosition reads one partition's position, and reports whether it has one.
func CurrentPosition(ctx context.Context, q Querier, bus model.BusID, tp model.TopicPartition) (model.Position, bool, error) {
	commits, err := list(ctx, q, commitFields, commitColumns+`
		from tidemark.positions where bus_id = $1 and topic = $2 and partition = $3 order by period desc limit 1`,
		bus, tp.Topic, tp.Partition)
	if len(commits) == 0 {
		return model.Position{}, false, err
	}
	return commits[0].Position, true, err
}

// PositionHistory lists a bus's rows of the register, newest first within each partition.
func PositionHistory(ctx context.Context, q Querier, bus model.BusID) ([]model.Commit, error) {
	return list(ctx, q, commitFields, commitColumns+`
		from tidemark.positions where bus_id = $1 order by topic collate "C", partition, period desc`, bus)
}

// PrunePositions keeps the newest rows of each of the bus's partitions.
func PrunePositions(ctx context.Context, tx pgx.Tx, bus model.BusID) error {
	if err := exec(ctx, tx, ownWrite); err != nil {
		return err
	}
	return exec(ctx, tx, `
		delete from tidemark.positions p
		using (select topic, partition, period, row_number() over (partition by topic, partition order by period desc) as age
		       from tidemark.positions where bus_id = $1) ranked
		where p.bus_id = $1 and (p.topic, p.partition, p.period) = (ranked.topic, ranked.partition, ranked.period)
		  and ranked.age > (select position_history from tidemark.settings)`, bus)
}

// BegunTopics lists the topics that the bus has ever read.
func BegunTopics(ctx context.Context, q Querier, bus model.BusID) ([]string, error) {
	return one[[]string](ctx, q, `select array(select topic from tidemark.bus_topics where bus_id = $1)`, bus)
}

// MarkTopicBegun reports whether this is the first time that the bus reads the topic.
func MarkTopicBegun(ctx context.Context, tx pgx.Tx, bus model.BusID, topic string) (bool, error) {
	return changed(ctx, tx, `insert into tidemark.bus_topics (bus_id, topic) values ($1, $2) on conflict do nothing`, bus, topic)
}
