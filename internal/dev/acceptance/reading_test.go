package acceptance

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const bodies = `select string_agg(body, ' ' order by n) from app.calls`

func TestAbortedRecordsArePassedAndTheRunFinishes(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.transaction("a", "b", "c")(kgo.TryCommit)
		r.transaction("x", "y")(kgo.TryAbort)
		r.consume(appends)
		r.tidemark("run ~g")
		r.expect(bodies, "a b c")
		r.equal("position, latest, lag", r.positions("position", "latest", "lag"), "7 7 0")
	})
}

func TestAnOpenTransactionHoldsTheRest(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a", "b")
		end := r.transaction("c")
		r.send("d")
		r.consume(appends)
		r.tidemark("run ~g")
		r.expect(bodies, "a b")
		r.equal("position, lag, state", r.positions("position", "lag", "state"), "2 2 open_transaction")
		r.contains(r.busForm(r.serve()), "An open transaction holds the rest")

		end(kgo.TryCommit)
		r.tidemark("run ~g")
		r.expect(bodies, "a b c d")
	})
}

// No poll reports aborted records whose marker lies beyond the stable offset.
func TestAbortedRecordsBeforeAnOpenTransactionArePassed(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a")
		endFirst := r.transaction("x", "y")
		endSecond := r.transaction("b")
		endFirst(kgo.TryAbort)
		r.consume(appends)
		r.tidemark("run ~g")
		r.equal("position, state", r.positions("position", "state"), "3 open_transaction")

		endSecond(kgo.TryCommit)
		r.tidemark("run ~g")
		r.expect(bodies, "a b")
	})
}

func TestCompactedGapsAreNoLoss(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1, "cleanup.policy", "compact", "segment.ms", "60000", "min.cleanable.dirty.ratio", "0")
		old := records("first=first")
		for i := range 1000 {
			old = append(old, records(fmt.Sprintf("k%d=%d", i/500, i))...)
		}
		// The newer record closes the segment, which only then can be compacted.
		for _, record := range old {
			record.Timestamp = time.Now().Add(-time.Hour)
		}
		r.produce(old...)
		r.send("last=last")
		if r.fake != nil {
			r.fake.Compact()
		}
		r.awaitEqual("records left", func() string { return fmt.Sprint(r.countRecords(1001)) }, "4")

		r.consume(appends)
		r.tidemark("run ~g")
		r.expect(bodies, "first 499 999 last")
		r.equal("position, lag", r.positions("position", "lag"), "1002 0")
		r.equal("corrections", r.corrections(), "")
	})
}

func (r *rig) countRecords(lastOffset int64) (count int) {
	client := r.newClient(r.T, kgo.ConsumeTopics(r.named("~t")))
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	for seen := int64(-1); seen < lastOffset && ctx.Err() == nil; {
		client.PollFetches(ctx).EachRecord(func(record *kgo.Record) { count, seen = count+1, record.Offset })
	}
	return count
}

func TestAnEmptyPartitionNeverReadHasNoLag(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.fill("~t", 1, 100)
		r.expire(100)
		r.consume(appends)
		r.equal("the row", r.positions("position", "set_at", "earliest", "latest", "lag", "note"), "null null 100 100 0 Never read")
		r.contains(r.busForm(r.serve()), "Never read")
	})
}

func TestMessagesAreStoredByteForByte(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.produce(
			&kgo.Record{Value: []byte("null"), Headers: []kgo.RecordHeader{
				{Key: "a", Value: []byte("1")}, {Key: "b"}, {Key: "a", Value: []byte("3")}, {Key: "c", Value: []byte{0, 7}},
			}},
			&kgo.Record{Key: []byte{}, Value: []byte{}},
			&kgo.Record{Key: []byte{0xFF}},
			&kgo.Record{Key: []byte("k"), Value: []byte{0x61, 0xFF, 0, 0x62}, Timestamp: time.UnixMilli(1700000000123)})
		r.exec(`create table app.seen (kafka_offset bigint, key text, key_bytes bytea, body text, body_bytes bytea, headers jsonb, a text, at timestamptz);
			create function app.see(m tidemark.message) returns void language sql as $$
			insert into app.seen values (m.kafka_offset, m.key, m.key_bytes, m.body, m.body_bytes, m.headers, tidemark.header(m, 'a'), m.produced_at) $$`)
		// Blocked at first, so that the handler is given what was read back from the inbox.
		r.consume(`binary: true, processing_blocked: true, topics: [{topic: ~t, handler: {module: app, method: see}}]`)
		r.tidemark("run ~g")
		r.tidemark("unblock c --processing")
		r.tidemark("run ~g")

		for _, table := range []string{"tidemark.inbox", "app.seen"} {
			r.expect(`select headers from `+table+` where kafka_offset < 2 order by kafka_offset`,
				`[{"key": "a", "value": "1"}, {"key": "b", "value": null}, {"key": "a", "value": "3"}, {"key": "c", "value": null, "value_base64": "AAc="}]; []`)
			r.expect(`select quote_nullable(key), key_bytes, body_bytes from `+table+` order by kafka_offset`,
				`NULL NULL \x6e756c6c; '' \x \x; NULL \xff NULL; 'k' \x6b \x61ff0062`)
		}
		r.expect(`select max(a), count(body), min(at) = '2023-11-14T22:13:20.123Z' from app.seen`, "3 0 t")
		r.contains(r.tidemark("inbox list --consumer c --json"), `"key":null,"key_base64":"/w=="`)
	})
}

func TestKafkasCommittedOffsetsAreIgnored(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a", "b", "c")
		var offsets kadm.Offsets
		offsets.AddOffset(r.named("~t"), 0, 2, -1)
		r.check(r.kadm.CommitAllOffsets(r.Context(), r.named("~g"), offsets))
		r.consume(appends)
		r.tidemark("run ~g")
		r.expect(bodies, "a b c")
		r.equal("Kafka's offset, which is not written either", r.committed(), "2")

		r.apply(r.file("buses: [{name: ~g, cluster: main, group_id: ~g, publish_positions: true}]", appends))
		r.send("d")
		r.tidemark("run ~g")
		r.equal("the published offset", r.committed(), "4")
	})
}

func (r *rig) committed() string {
	offsets, err := r.kadm.FetchOffsets(r.Context(), r.named("~g"))
	r.check(err)
	return fmt.Sprint(offsets[r.named("~t")][0].At)
}

func TestADeletedTopicIsMarkedAndTheOthersGoOn(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.createTopic("~u", 1)
		r.fill("~u", 1, 3)
		r.consume(`topics: [{topic: ~t, handler: {module: app, method: append}}, {topic: ~u, handler: {module: app, method: append}}]`)
		console := r.serveStarted()
		r.await(`select count(*) from app.calls`, "3")

		r.deleteTopic("~u")
		r.awaitContains(func() string { return r.busForm(console) }, "topic ~u does not exist", "The topic is missing")
		r.send("a")
		r.await(bodies, "0 1 2 a")
		r.equal("the rows", r.positions("topic", "position", "lag", "state"), "~t 1 0 ok; ~u 3 null missing")

		r.tidemark("stop ~g")
		r.send("b")
		r.refused(r.try("run ~g", ""), "topic ~u does not exist")
		r.expect(bodies, "0 1 2 a b")
	})
}

func TestAQuietTopicIsHealthy(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.produce(&kgo.Record{Value: []byte("a"), Timestamp: time.Now().Add(-25 * time.Hour)})
		r.consume(appends)
		r.tidemark("run ~g")
		r.exec(`set local tidemark.own_write = on; update tidemark.positions set period = period - interval '1 day', set_at = set_at - interval '1 day'`)

		console := r.serveStarted()
		r.awaitEqual("the row", func() string { return r.positions("position", "lag", "time_lag_seconds", "state", "reader") }, "1 0 0 ok c")
		form := r.busForm(console)
		r.contains(form, "Running", "no new messages", "24 h ago")
		if strings.Contains(form, "tone-bad") || strings.Contains(form, "tone-warn") {
			r.Errorf("the form shows trouble:\n%s", form)
		}
		r.expect(`select count(*) from tidemark.journal where level <> 'info'`, "0")
	})
}

func TestTheStartAppliesOnlyToATopicsFirstReading(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		at := time.Now().Add(-time.Hour).Truncate(time.Second)
		for i, body := range []string{"early", "on-time", "late"} {
			r.produce(&kgo.Record{Value: []byte(body), Timestamp: at.Add(time.Duration(i-1) * time.Minute)})
		}
		starting := func(start string) string {
			return fmt.Sprintf(`topics: [{topic: ~t, start: %q, handler: {module: app, method: append}}]`, start)
		}
		r.consume(starting("latest"), "name: timed, group_id: ~timed, "+starting(at.UTC().Format(time.DateTime)))
		r.equal("lag from the end", r.positions("lag"), "0")
		r.equal("lag from the time", r.listed("positions ~timed", "lag"), "2")
		r.tidemark("run ~timed")
		r.expect(bodies, "on-time late")

		r.exec(`truncate app.calls`)
		console := r.serveStarted()
		r.awaitEqual("the stored start", func() string { return r.positions("position", "reader") }, "3 c")
		_, err := r.kadm.CreatePartitions(r.Context(), 1, r.named("~t"))
		r.check(err)
		r.awaitPartitions("~t", 2)
		r.produceWith(r.newClient(r.T), []*kgo.Record{{Partition: 1, Value: []byte("added")}})
		r.await(bodies, "added")
		console.stop()
	})
}

func TestATopicCreatedLaterIsPickedUp(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.consume(appends)
		r.equal("the row", r.positions("topic", "partition", "lag", "state"), "~t null null missing")
		console := r.serveStarted()
		r.awaitContains(func() string { return r.busForm(console) }, "Waiting", "topic ~t does not exist")
		r.createTopic("~t", 1)
		r.send("a")
		r.await(bodies, "a")
		r.awaitContains(func() string { return r.busForm(console) }, "Running")
	})
}

func TestLargeMessagesGetBatchesOfTheirOwn(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 1, "max.message.bytes", "90000000")
	large := records("a", strings.Repeat("x", 5<<20), "b", strings.Repeat("y", 65<<20), "c")
	r.produceWith(r.newClient(t, kgo.ProducerBatchMaxBytes(80<<20)), large)
	r.consume(appends)
	r.tidemark("run ~g")
	r.expect(`select length(body) from app.calls order by n`, "1; 5242880; 1; 1")
	r.expect(`select max(messages), count(*) from tidemark.batches`, "1 5")
	r.contains(r.listed("inbox list --consumer c --status failed", "offset", "reason"), "3 the body is 68157440 bytes, over the limit of 64 MiB")
}

func TestTimeLagIsTheAgeOfTheFirstUnreadRecord(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 3)
		aged := func(partition int32, hours time.Duration) *kgo.Record {
			// Too large for several to come in one answer.
			return &kgo.Record{Partition: partition, Value: []byte(rand.Text() + strings.Repeat(rand.Text(), 2000)), Timestamp: time.Now().Add(-hours * time.Hour)}
		}
		r.produceWith(r.newClient(r.T, kgo.ProducerBatchCompression(kgo.NoCompression())), []*kgo.Record{aged(0, 9), aged(0, 5), aged(0, 1), aged(1, 3)})
		r.consume(appends)
		r.tidemark("reset ~g --topic ~t:0 --to-offset 1 --execute")

		var hours []string
		for seconds := range strings.SplitSeq(r.positions("time_lag_seconds"), "; ") {
			age, err := time.ParseDuration(seconds + "s")
			r.check(err)
			hours = append(hours, fmt.Sprint(int(age.Hours())))
		}
		r.equal("the time lags in hours", strings.Join(hours, " "), "5 3 0")
		r.contains(r.busForm(r.serve()), `id="time-lag">5 h<`)
	})
}

func TestALeaderlessPartitionMarksOnlyItself(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 3)
	r.fill("~t", 3, 4)
	r.consume(appends)
	described, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(r.named("~t"))}}}).RequestWith(t.Context(), r.client)
	r.check(err)
	for i := range described.Topics[0].Partitions {
		if p := &described.Topics[0].Partitions[i]; p.Partition == 1 {
			p.Leader, p.ErrorCode = -1, kerr.LeaderNotAvailable.Code
		}
	}
	r.fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		answer := *described
		answer.SetVersion(request.GetVersion())
		return &answer, nil, true
	})

	r.equal("the rows", r.positions("lag", "state"), "4 never_read; null unknown; 4 never_read")
	r.contains(r.busForm(r.serve()), `<span id="lag">≥ 8</span>`, "partial", "LEADER_NOT_AVAILABLE")
	r.refused(r.try("reset ~g --all-topics --to-latest", ""), "partition 1: Bounds unknown", "leave it out")
	r.equal("a reset of the others", r.listed("reset ~g --topic ~t:0,2 --to-latest", "to"), "4; 4")
}
