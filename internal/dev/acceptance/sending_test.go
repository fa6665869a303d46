package acceptance

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// producerFile has the producer "out" with the fields of a YAML mapping, beside consumers as file takes them.
func (r *rig) producerFile(fields, more string, consumers ...string) string {
	producer := "    producers: [{name: out, cluster: main, state_topic: ~state, " + fields + "}]\n"
	return strings.Replace(r.file(more, consumers...), "    consumers:\n", producer+"    consumers:\n", 1)
}

const sendsEvents = `topics: [{topic: ~t}]`

// withProducer has a topic ~t of one partition, which tidemark.send fills.
func (r *rig) withProducer() {
	r.Helper()
	r.createTopic("~t", 1)
	r.apply(r.producerFile(sendsEvents, ""))
}

// enqueue sends messages to ~t in one transaction, each as key=body.
func (r *rig) enqueue(messages ...string) {
	r.Helper()
	var calls []string
	for _, message := range messages {
		key, body, _ := strings.Cut(message, "=")
		calls = append(calls, fmt.Sprintf(`select tidemark.send('~t', nullif('%s', ''), '%s')`, key, body))
	}
	r.exec(strings.Join(calls, ";"))
}

// readCommitted reads a topic as a reader of committed records does, up to its stable end.
func (r *rig) readCommitted(topic string) (found []*kgo.Record) {
	r.Helper()
	topic = r.named(topic)
	ends, err := r.kadm.ListCommittedOffsets(r.Context(), topic)
	r.check(err)
	reader, err := kgo.NewClient(kgo.SeedBrokers(r.address), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(100*time.Millisecond))
	r.check(err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	left := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			left[end.Partition] = end.Offset
		}
	})
	for len(left) > 0 {
		fetches := reader.PollFetches(ctx)
		r.check(fetches.Err())
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				found = append(found, record)
			}
			if record.Offset+1 >= left[record.Partition] {
				delete(left, record.Partition)
			}
		}
	}
	return found
}

// sent renders ~t as key=body, with a long body cut short.
func (r *rig) sent() string {
	r.Helper()
	var messages []string
	for _, record := range r.readCommitted("~t") {
		body := fmt.Sprintf("%.60s", record.Value)
		if record.Value == nil {
			body = tombstone
		} else if len(record.Value) > 500 {
			body = "large"
		}
		messages = append(messages, string(record.Key)+"="+body)
	}
	return strings.Join(messages, " ")
}

// outbox lists fields of the producer's messages, oldest first.
func (r *rig) outbox(flags string, fields ...string) string {
	r.Helper()
	lines := strings.Split(r.listed("outbox list out "+flags, fields...), "; ")
	slices.Reverse(lines)
	return strings.Join(lines, "; ")
}

// noise does not compress.
func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestCommittedMessagesAreSentOnceAndRolledBackOnesNever(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.withProducer()
		r.exec(`begin; select tidemark.send('~t', 'a', 'never'); rollback`)
		r.exec(`select tidemark.send('~t', 'a', 'Ё', '{"n": 1, "none": null, "tidemark-id": "mine"}')`)
		id := r.outbox("--key a", "id")
		r.exec(`select tidemark.send('~t', 'b', '{"x":1}'::jsonb), tidemark.send('~t', 'c', '{"z":1,"a":2}'::json), tidemark.send('~t', '', ''::bytea),
			tidemark.send('~t', null, 'keyless', '[{"key": "k", "value_base64": "/w=="}, {"key": "k", "value": ""}]'), tidemark.send('~t', 'a', null)`)
		r.equal("before", r.listed("status out", "state", "backlog"), "stopped 6")
		r.contains(r.tidemark("run out"), "Run completed: 6 sent")
		r.contains(r.tidemark("run out"), "Run completed: 0 sent")

		r.equal("Kafka", r.sent(), `a=Ё b={"x": 1} c={"z":1,"a":2} = =keyless a=<tombstone>`)
		found := r.readCommitted("~t")
		r.equal("headers", fmt.Sprintf("%q", found[0].Headers), fmt.Sprintf(`[{"n" "1"} {"none" ""} {"tidemark-id" %q}]`, id))
		r.equal("a list of headers", fmt.Sprintf("%q", found[4].Headers[:2]), `[{"k" "\xff"} {"k" ""}]`)
		r.equal("null and empty", fmt.Sprint(found[0].Headers[1].Value == nil, found[3].Key == nil, found[3].Value == nil, found[4].Key == nil), "true false false true")
		r.equal("the outbox", r.outbox("--key a", "status", "partition", "offset"), fmt.Sprint("sent 0 ", found[0].Offset, "; sent 0 ", found[5].Offset))
		r.equal("by id", r.outbox("--id "+id, "key"), "a")
		r.equal("by text", r.outbox("--contains Ё", "id"), id)

		r.refused(r.try("outbox again out", ""), "choose the messages")
		r.contains(r.tidemark("outbox again out --id "+id), "queued again: 1")
		r.tidemark("run out")
		r.contains(r.sent(), "a=<tombstone> a=Ё")
		r.equal("the export", r.apply(r.tidemark("export")), "No changes.\n")
	})
}

func TestTheOutboxFindsEscapedTextWhereverAMessageIs(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	const escaped = `{"name": "\u0418\u0432\u0430\u043d\u043e\u0432"}`
	r.enqueue("sent=" + escaped)
	// These put the sent message beyond the first thousand that a search reads.
	r.exec(`select tidemark.send('~t', 'other', 'Петров') from generate_series(1, 1200)`)
	r.tidemark("run out")
	r.enqueue("skipped="+escaped, "other=Петров")
	r.contains(r.tidemark("outbox skip out --status queued --contains иванов --ignore-case"), "skipped: 1")
	r.enqueue("queued=" + escaped)
	for flags, want := range map[string]string{
		"Иванов": "queued; skipped; sent", "иванов": "", "иванов --ignore-case --limit 2": "queued; skipped", "Иванов --status sent --limit 1": "sent",
	} {
		r.equal(flags, r.listed("outbox list out --contains "+flags, "key"), want)
	}
	r.contains(r.tidemark("outbox again out --contains Иванов"), "queued again: 1")
	r.contains(r.tidemark("outbox again out --contains Сидоров"), "queued again: 0")
}

func TestSendFollowsATopicAsOtherProducersTakeItAndGiveItUp(t *testing.T) {
	r := onKfake(t)
	withOther := func(topic string) string {
		return r.producerFile(`topics: [{topic: events}]}, {name: other, cluster: main, topics: [{topic: "`+topic+`"}]`, "")
	}
	// One session sends them all, and often enough that PostgreSQL keeps its plan.
	session, err := r.own.Acquire(r.Context())
	r.check(err)
	defer session.Release()
	send := func() string {
		_, err := session.Exec(r.Context(), `select tidemark.send('events', 'k', 'b') from generate_series(1, 10)`)
		return fmt.Sprint(err)
	}
	for _, overlapping := range []string{"ev*", "events"} {
		r.apply(withOther("elsewhere"))
		r.equal("sending to the only producer", send(), "<nil>")
		r.apply(withOther(overlapping))
		r.contains(send(), "several producers")
	}
	r.equal("queued", r.listed("status", "bus", "backlog"), "other 0; out 20")
}

// shadowsOfBuiltIns has a type, functions and operators that are named like those that sending uses, and that fail.
const shadowsOfBuiltIns = `create schema shadows;
	grant usage on schema shadows to public;
	create domain shadows.uuid as pg_catalog.uuid check (false);
	create domain shadows.jsonb as pg_catalog.jsonb check (false);
	create function shadows.octet_length(bytea) returns int language plpgsql as 'begin raise ''shadowed''; end';
	create function shadows.jsonb_typeof(jsonb) returns text language plpgsql as 'begin raise ''shadowed''; end';
	create function shadows.int8send(bigint) returns bytea language plpgsql as 'begin raise ''shadowed''; end';
	create function shadows.equal(text, text) returns boolean language plpgsql as 'begin raise ''shadowed''; end';
	create function shadows.field(jsonb, text) returns jsonb language plpgsql as 'begin raise ''shadowed''; end';
	create operator shadows.= (leftarg = text, rightarg = text, function = shadows.equal);
	create operator shadows.-> (leftarg = jsonb, rightarg = text, function = shadows.field);`

func TestSendRefusesAtOnceWhatCouldNeverBeSent(t *testing.T) {
	r := onKfake(t)
	r.apply(r.producerFile(`topics: [{topic: "ev_*"}, {topic: ev_1}, {topic: shared}]}, {name: other, cluster: main, topics: [{topic: shared}]`, ""))
	for call, cause := range map[string]string{
		`'nowhere', 'k', 'b'`: "no producer has the topic 'nowhere'", `'evX1', 'k', 'b'`: "no producer", `'ev_*', 'k', 'b'`: "not a topic's name",
		`'ev_ a', 'k', 'b'`: "not a topic's name", `null, 'k', 'b'`: "not a topic's name", `'shared', 'k', 'b'`: "several producers",
		`'ev_1', 'k', 'b', producer => 'other'`: "there is no producer 'other' that has", `'ev_1', 'k', 'b', '"text"'`: "headers are neither",
		`'ev_1', 'k', 'b', '[1]'`: "headers are neither", `'ev_1', 'k', 'b', '[{"name": "x"}]'`: "headers are neither", `'ev_1', 'k', repeat('x', 64 << 20)`: "64 MiB",
	} {
		_, err := r.own.Exec(r.Context(), `select tidemark.send(`+call+`)`)
		r.contains(fmt.Sprint(call, err), cause)
	}
	r.exec(`select tidemark.send('ev_1', 'k', 'b'), tidemark.send('ev_2', 'k', 'b'), tidemark.send('shared', 'k', 'b', producer => 'other')`)
	r.equal("queued", r.listed("status", "bus", "backlog"), "other 1; out 2")

	// The application's role needs only the documented grant.
	role := "app" + testenv.UniqueName()
	asRole := func(sql string) error {
		_, err := r.admin.Exec(r.Context(), `set local role `+role+`; `+sql)
		return err
	}
	_, err := r.admin.Exec(r.Context(), `create role `+role+`; grant usage on schema tidemark to `+role)
	r.check(err)
	r.contains(fmt.Sprint(asRole(`select tidemark.send('ev_1', 'k', 'b')`)), "permission denied")
	r.exec(`grant execute on function tidemark.enqueue to ` + role)
	r.check(asRole(`select tidemark.send('ev_1', 'k', 'b')`))
	r.contains(fmt.Sprint(asRole(`table tidemark.queue`)), "permission denied")

	// Sending runs with Tidemark's rights, so it must use nothing that the caller's search path finds first.
	_, err = r.admin.Exec(r.Context(), shadowsOfBuiltIns)
	r.check(err)
	caller, err := pgx.ConnectConfig(r.Context(), r.admin.Config().ConnConfig)
	r.check(err)
	defer caller.Close(r.Context())
	_, err = caller.Exec(r.Context(), `set local search_path = shadows, pg_catalog; set local role `+role+`;
		select tidemark.send('ev_1', 'k', 'b', '{"a": "b"}'), tidemark.send('ev_2', 'k', 'b')`)
	r.check(err)

	r.refused(r.try("apply --prune -f -", r.file("")), "it has unsent messages")
	r.tidemark("outbox skip out --status queued")
	r.tidemark("outbox skip other --status queued")
	r.contains(r.succeeds(r.try("apply --prune -f -", r.file(""))), "Deleted: producer out")
}

func TestAnOldSnapshotCannotQueueForADeletedProducer(t *testing.T) {
	r := onKfake(t)
	r.apply(r.producerFile(`topics: [{topic: "ev_*"}]`, ""))
	begin := func() pgx.Tx {
		tx, err := r.own.BeginTx(r.Context(), pgx.TxOptions{BeginQuery: `begin isolation level repeatable read; select`})
		r.check(err)
		return tx
	}
	send := func(tx pgx.Tx) string {
		_, err := tx.Exec(r.Context(), `select tidemark.send('ev_1', 'k', 'b') from generate_series(1, 10)`)
		r.check(tx.Rollback(r.Context()))
		return fmt.Sprint(err)
	}
	r.equal("sending while the producer exists", send(begin()), "<nil>")
	old := begin()
	r.contains(r.succeeds(r.try("apply --prune -f -", r.file(""))), "Deleted: producer out")
	r.contains(send(old), "was deleted after this transaction began")
}

func TestAnOpenTransactionDelaysOnlyItsOwnMessages(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	r.equal("the answer", r.tidemark("start out"), "Producer out is started.\n")
	r.serve()
	open, err := r.own.Begin(r.Context())
	r.check(err)
	defer open.Rollback(r.Context()) //nolint:errcheck // It has committed, unless the test has failed.
	_, err = open.Exec(r.Context(), r.named(`select tidemark.send('~t', 'slow', '1')`))
	r.check(err)
	r.enqueue("a=1")
	r.awaitEqual("while it is open", r.sent, "a=1")
	r.enqueue("a=2")
	r.awaitEqual("while it is open", r.sent, "a=1 a=2")
	r.check(open.Commit(r.Context()))
	r.awaitEqual("afterwards", r.sent, "a=1 a=2 slow=1")

	r.tidemark("block out --sending")
	r.awaitEqual("blocked", func() string { return r.listed("status out", "state") }, "blocked")
	r.tidemark("unblock out --sending")
	r.enqueue("a=3")
	r.awaitEqual("unblocked", r.sent, "a=1 a=2 slow=1 a=3")
}

func TestAMessageThatKafkaRefusesFailsAloneAndHoldsItsKey(t *testing.T) {
	t.Parallel()
	for _, delivery := range []model.Delivery{model.ExactlyOnce, model.AtLeastOnce} {
		t.Run(string(delivery), func(t *testing.T) {
			r := onApache(t)
			r.createTopic("~t", 1, "max.message.bytes", "2000", "cleanup.policy", "compact", "min.compaction.lag.ms", "3600000")
			r.apply(r.producerFile(`delivery: `+string(delivery)+`, topics: [{topic: "~*"}]`, ""))
			r.enqueue("a=1", "b=1", "a="+noise(5000), "b=2", "a=3", "=keyless", "c="+noise(5000), "c=2")
			r.exec(`select tidemark.send('~absent', 'a', 'early'), tidemark.send('~absent', 'b', 'early')`)
			r.enqueue("b=3")
			r.contains(r.tidemark("run out"), "4 sent", "Failed messages in the outbox: 5")
			r.enqueue("a=4", "d=1")
			r.tidemark("run out")
			r.equal("Kafka", r.sent(), "a=1 b=1 b=2 b=3 d=1")
			r.equal("statuses", r.outbox("", "status"), "sent; sent; failed; sent; held; failed; failed; held; failed; failed; sent; held; sent")
			r.contains(r.outbox("--status failed", "reason"), "raise max.message.bytes of topic ~t", "compacted topic", "topic ~absent does not exist")

			r.contains(r.tidemark("outbox retry out --key a --topic ~t"), "retried: 1")
			r.tidemark("run out")
			r.equal("refused again", r.outbox("--key a --topic ~t", "status"), "sent; failed; held; held")

			r.contains(r.tidemark("outbox skip out --key c"), "skipped: 1")
			r.createTopic("~absent", 1)
			_, err := r.kadm.AlterTopicConfigs(r.Context(), []kadm.AlterConfig{{Op: kadm.DeleteConfig, Name: "max.message.bytes"}}, r.named("~t"))
			r.check(err)
			r.enqueue("a=5")
			// The broker takes the new limit a moment later.
			r.awaitEqual("failed", func() string {
				r.tidemark("outbox retry out")
				r.tidemark("run out")
				return r.outbox("--status failed", "key")
			}, "null")
			ofKey := func(key string) (bodies []string) {
				return slices.DeleteFunc(strings.Fields(r.sent()), func(m string) bool { return !strings.HasPrefix(m, key) })
			}
			r.equal("in order", fmt.Sprint(ofKey("a="), ofKey("c="), len(r.readCommitted("~absent"))), "[a=1 a=large a=3 a=4 a=5] [c=2] 2")
		})
	}
}

func TestSmallMessagesFitATopicWithASmallLimitAndLargeOnesATopicWithALargeOne(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 2, "max.message.bytes", "3000")
	r.createTopic("~large", 1, "max.message.bytes", "5000000")
	r.apply(r.producerFile(`topics: [{topic: ~t}, {topic: ~large}]`, ""))
	r.exec(`select tidemark.send('~t', (n % 7)::text, n || ' ' || md5(n::text)) from generate_series(1, 1500) n`)
	r.exec(`select tidemark.send('~large', 'k', '` + noise(3_000_000) + `')`)
	r.contains(r.tidemark("run out"), "1501 sent")
	last := map[string]int{}
	found := r.readCommitted("~t")
	for _, record := range found {
		var n int
		_, err := fmt.Sscan(string(record.Value), &n)
		if r.check(err); n <= last[string(record.Key)] {
			t.Fatalf("%d comes after %d", n, last[string(record.Key)])
		}
		last[string(record.Key)] = n
	}
	r.equal("messages", fmt.Sprint(len(found), len(r.readCommitted("~large"))), "1500 1")
}

func TestKeysArePartitionedAsJavaDoesUnlessAParameterSaysOtherwise(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 10)
	for _, parameter := range []string{"acks: 1", "partitioner: random", "enable.idempotence: false", "transactional.id: mine", "linger.ms: soon"} {
		key, _, _ := strings.Cut(parameter, ":")
		r.refused(r.try("apply -f -", r.producerFile("parameters: {"+parameter+"}, "+sendsEvents, "")), "producer out", key)
	}
	// Kafka's murmur2 of "foobar" is -790332482, and its CRC-32 is 2666930069.
	for _, parameters := range []string{"", "parameters: {partitioner: consistent_random, compression.type: gzip, acks: all}, "} {
		r.apply(strings.Replace(r.producerFile(parameters+sendsEvents, ""), "parameters: {heartbeat", "parameters: {acks: 0, partitioner: random, heartbeat", 1))
		r.enqueue("foobar=" + strings.Repeat("x", 1000))
		r.tidemark("run out")
	}
	r.equal("partitions", r.outbox("", "partition"), "6; 9")
	for _, record := range r.readCommitted("~t") {
		const gzip, lz4 = 1, 3
		r.equal("compression", fmt.Sprint(record.Attrs.CompressionType()), fmt.Sprint(map[int32]int{6: lz4, 9: gzip}[record.Partition]))
	}
}

func TestAKafkaThatIsDownFailsNoMessage(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	r.enqueue("a=1")
	file := r.producerFile(sendsEvents, "")
	down := newKfake(t)
	down.fake.Close()
	r.apply(strings.Replace(file, r.address, down.address, 1))
	r.refused(r.try("run out --patience 1s", ""), "nothing moved", "does not answer")
	r.equal("while it is down", r.outbox("", "status"), "queued")
	r.apply(file)
	r.tidemark("run out")
	r.equal("afterwards", r.sent(), "a=1")
}

func TestTheStateTopicIsCompactedOnABrokerThatCreatesTopicsOnFirstUse(t *testing.T) {
	t.Parallel()
	r := newRig(t, connectKfake(t, []kfake.Opt{kfake.NumBrokers(3), kfake.AllowAutoTopicCreation()}))
	r.apply(r.producerFile(sendsEvents, ""))
	r.enqueue("a=1")
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), "a=1")
	described, err := r.kadm.DescribeTopicConfigs(r.Context(), r.named("~state"))
	r.check(err)
	i := slices.IndexFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == "cleanup.policy" })
	r.equal("the policy", described[0].Configs[i].MaybeValue(), "compact")
}

func TestABatchThatOutlastsItsTransactionIsGivenLonger(t *testing.T) {
	const topics = 18
	r := onKfake(t)
	for n := range topics {
		r.createTopic(fmt.Sprint("~t", n+1), 1)
	}
	r.apply(r.producerFile(`topics: [{topic: "~t*"}]`, ""))
	// kfake keeps a transactional id's first time-out, where Kafka takes each new one. So the test enforces them itself.
	var expiresAt atomic.Int64
	r.fake.ControlKey(int16(kmsg.InitProducerID), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked, _ := request.(*kmsg.InitProducerIDRequest)
		timeout := &asked.TransactionTimeoutMillis
		expiresAt.Store(time.Now().UnixMilli() + int64(*timeout))
		*timeout = int32(kafka.LongestTransactionTimeout.Milliseconds())
		return nil, nil, false
	})
	r.fake.ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		response, _ := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.ProducerFenced.Code
		return response, nil, time.Now().UnixMilli() > expiresAt.Load()
	})
	r.fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.SleepControl(func() { time.Sleep(kafka.TransactionTimeout / (topics - 2)) })
		return nil, nil, false
	})
	r.exec(fmt.Sprintf(`select tidemark.send('~t' || n, 'a', '1') from generate_series(1, %d) n`, topics))
	r.contains(r.tidemark("run out --patience 25s"), "18 sent")
	r.equal("the first topic", fmt.Sprint(len(r.readCommitted("~t1"))), "1")
}

func TestALeaderThatHasYetToHearOfItsTopicFailsNoMessage(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	topicID := r.fake.TopicInfo(r.named("~t")).TopicID
	var refusals atomic.Int32
	r.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		asked, _ := request.(*kmsg.ProduceRequest)
		topic := asked.Topics[0]
		// franz-go gives up at the fifth.
		if topic.TopicID != topicID || refusals.Add(1) > 5 {
			return nil, nil, false
		}
		r.fake.KeepControl()
		response, _ := request.ResponseKind().(*kmsg.ProduceResponse)
		partition := kmsg.NewProduceResponseTopicPartition()
		partition.ErrorCode = kerr.UnknownTopicOrPartition.Code
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{partition}}}
		return response, nil, true
	})
	r.enqueue("a=1")
	r.tidemark("run out")
	r.equal("the outbox", r.outbox("", "status"), "sent")
	r.equal("attempts", fmt.Sprint(refusals.Load()), "6")
}

func TestARunSendsAllOfABackfillOfWideRows(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create table app.wide as select n as id, repeat('x', 100000) as body from generate_series(1, 300) n; alter table app.wide add primary key (id)`)
	r.apply(r.producerFile(`topics: [{topic: ~t, table: app.wide}]`, ""))
	r.tidemark("backfill out --topic ~t")
	r.contains(r.tidemark("run out"), "300 sent")
}

// allowOnly leaves the SASL user one operation on a resource, and returns what allows all again. Both wait until the broker knows.
func (r *rig) allowOnly(resource *kadm.ACLBuilder, operation kadm.ACLOperation) (allow func()) {
	r.Helper()
	// Once a resource has an ACL, only what is allowed may be done with it.
	resource.ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:" + testenv.KafkaUser).AllowHosts("*").Operations(operation)
	await := func(count int) {
		r.awaitEqual("ACLs", func() string {
			described, err := r.kadm.DescribeACLs(r.Context(), resource)
			r.check(err)
			return fmt.Sprint(len(described[0].Described))
		}, fmt.Sprint(count))
	}
	_, err := r.kadm.CreateACLs(r.Context(), resource)
	r.check(err)
	await(1)
	return func() {
		_, err := r.kadm.DeleteACLs(r.Context(), resource)
		r.check(err)
		await(0)
	}
}

// withLoggedInProducer has a producer of every topic, which signs in as the SASL user.
func (r *rig) withLoggedInProducer(delivery model.Delivery) {
	r.Helper()
	_, scram, _ := r.securedConnections()
	_, rest, _ := strings.Cut(r.producerFile(`delivery: `+string(delivery)+`, topics: [{topic: "~*"}]`, ""), "\n")
	r.apply(scram.yaml() + "\n" + rest)
}

func TestATopicThatTheLoginMayNotWriteFailsOnlyItsOwnMessages(t *testing.T) {
	for _, delivery := range []model.Delivery{model.ExactlyOnce, model.AtLeastOnce} {
		t.Run(string(delivery), func(t *testing.T) {
			r := onApache(t)
			for _, topic := range []string{"~t", "~readable", "~hidden"} {
				r.createTopic(topic, 1)
			}
			r.withLoggedInProducer(delivery)
			allowReadable := r.allowOnly(kadm.NewACLs().Topics(r.named("~readable")), kadm.OpRead)
			allowHidden := r.allowOnly(kadm.NewACLs().Topics(r.named("~hidden")), kadm.OpCreate)
			r.exec(`select tidemark.send(topic, 'a', n::text) from generate_series(1, 2) n, unnest(array['~t', '~readable', '~hidden']) topic order by n`)
			r.contains(r.tidemark("run out"), "2 sent")
			r.equal("Kafka", r.sent(), "a=1 a=2")
			r.equal("held", r.outbox("--status held", "key"), "a; a")
			r.contains(r.outbox("--status failed", "reason"), "may not write to topic ~readable", "may not write to topic ~hidden")

			allowReadable()
			allowHidden()
			r.tidemark("outbox retry out")
			r.contains(r.tidemark("run out"), "4 sent")
		})
	}
}

func TestALoginThatMayNotKeepMarkersOrUseTransactionsFailsNoMessage(t *testing.T) {
	r := onApache(t)
	r.createTopic("~t", 1)
	r.createTopic("~state", 1)
	r.withLoggedInProducer(model.ExactlyOnce)
	r.enqueue("a=1")
	r.tidemark("run out")
	r.enqueue("a=2")
	state := func() *kadm.ACLBuilder { return kadm.NewACLs().Topics(r.named("~state")) }
	for _, c := range []struct {
		resource *kadm.ACLBuilder
		allowed  kadm.ACLOperation
		advice   string
	}{
		{kadm.NewACLs().TransactionalIDs("tidemark-" + r.query(`select identity from tidemark.producers`)), kadm.OpDescribe, "may not use the transactional id"},
		{state(), kadm.OpCreate, "may not use the state topic ~state"},
		{state(), kadm.OpWrite, "may not use the state topic ~state"},
		{state(), kadm.OpRead, "may not use the state topic ~state"},
	} {
		allow := r.allowOnly(c.resource, c.allowed)
		r.refused(r.try("run out --patience 2s", ""), c.advice)
		r.equal("the outbox", r.outbox("", "status"), "sent; queued")
		allow()
	}
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), "a=1 a=2")
	// An attempt takes two offsets: the message's, and that of its transaction's end.
	r.equal("the offset, with no aborted attempt before it", r.outbox("", "offset"), "0; 2")
}
