package acceptance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestExpiredOffsetsAreReportedAndPassed(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.fill("~t", 1, 40)
		r.consume(appends)
		r.tidemark("run ~g")
		r.fill("~t", 1, 90)
		r.expire(100)
		r.equal("before the run", r.positions("position", "earliest", "latest", "lag", "state"), "40 100 130 30 expired")

		r.tidemark("run ~g")
		r.expect(`select min(kafka_offset), count(*) from app.calls where kafka_offset >= 40`, "100 30")
		r.equal("the warning", r.corrections(),
			"Topic ~t, partition 0: 60 offsets expired unread. The position moved from 40 to 100. Offsets 40 to 99 were passed over.")
		r.contains(r.listed("journal", "level", "message"), "warning Topic ~t, partition 0: 60 offsets expired unread")

		r.fill("~t", 1, 1)
		r.expire(131)
		r.tidemark("run ~g")
		r.contains(r.corrections(), "1 offset expired unread", "not keeping up with the topic's retention")
	})
}

func TestRetentionOvertakingARunningBusIsCorrected(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.consume(`processing_blocked: true, parameters: {max.partition.fetch.bytes: 1}, ` + appends)
		r.exec(`update tidemark.settings set backlog_limit = 1`)
		r.send("a", "b")
		console := r.serveStarted()
		r.awaitContains(func() string { return r.busForm(console) }, "reading is paused while more than 1 messages are unfinished")
		// The client fetches at most one batch ahead.
		for range 5 {
			r.send("lost")
		}
		r.send("z")
		r.expire(7)

		r.tidemark("unblock c --processing")
		r.await(`select body from app.calls order by n desc limit 1`, "z")
		r.contains(r.corrections(), "expired unread", "to 7.")
		// Every offset is either in the inbox or in the warning.
		r.expect(`select (select count(*) from tidemark.inbox) + sum((details #>> '{correction,to}')::int - (details #>> '{correction,skipped_from}')::int)
			from tidemark.journal where kind = 'correction'`, "8")
	})
}

// recreate reads 100 messages, then replaces the topic with one that has so many.
func (r *rig) recreate(messages int) {
	r.createTopic("~t", 1)
	r.fill("~t", 1, 100)
	r.tidemark("run ~g")
	r.deleteTopic("~t")
	r.createTopic("~t", 1)
	r.fill("~t", 1, messages)
}

func TestARecreatedShorterTopicGoesOnFromItsEnd(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.consume(appends)
		r.recreate(50)
		r.equal("before the run", r.positions("position", "lag", "state"), "100 null ahead")
		r.tidemark("run ~g")
		r.equal("after it", r.positions("position", "lag"), "50 0")
		r.contains(r.corrections(), "from 100 to 50", "Offsets 0 to 49 were passed over")

		r.send("new")
		r.tidemark("run ~g")
		r.expect(`select body, status from tidemark.inbox where kafka_offset = 50 order by stored_at`, "50 processed; new processed")
	})
}

func TestARecreatedLongerTopicIsReadWhole(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.consume(appends)
		r.recreate(150)
		r.equal("before the run", r.positions("lag", "state"), "150 recreated")
		r.tidemark("run ~g")
		r.contains(r.corrections(), "deleted and created again", "from 100 to 0")
		r.expect(`select count(*), count(distinct id), min(status), max(status) from tidemark.inbox`, "250 250 processed processed")
		r.expect(`select count(*) from app.calls`, "250")
	})
}

func TestPastEndCanGoOnFromTheBeginning(t *testing.T) {
	r := onKfake(t)
	r.apply(r.file("buses: [{name: ~g, cluster: main, group_id: ~g, past_end: beginning}]", appends))
	r.recreate(50)
	r.tidemark("run ~g")
	r.expect(`select count(*) from app.calls`, "150")
}

func TestATopicRecreatedUnderARunningBusIsNoticed(t *testing.T) {
	test := func(r *rig) {
		r.apply(r.file("buses: [{name: ~g, cluster: main, group_id: ~g, past_end: beginning}]", appends))
		r.createTopic("~t", 1)
		r.send("a", "b")
		r.serveStarted()
		r.await(bodies, "a b")
		r.deleteTopic("~t")
		r.createTopic("~t", 1)
		r.send("c", "d", "e")
		r.await(bodies, "a b c d e")
		r.contains(r.corrections(), "from 2 to 0")
	}
	onBothKafkas(t, test)
	t.Run("with no ids in fetches", func(t *testing.T) {
		t.Parallel()
		test(newRig(t, connectKfake(t, []kfake.Opt{kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_8_0())})))
	})
}

func TestADivergedLogIsReadAgainFromWhereItDiverged(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.fill("~t", 1, 10)
	r.consume(appends)
	r.tidemark("run ~g")
	// As if the old leader had served five more records that the new one never got.
	r.exec(`set local tidemark.own_write = on; update tidemark.positions set position = 15`)
	r.check(r.fake.MoveTopicPartition(r.named("~t"), 0, (r.fake.LeaderFor(r.named("~t"), 0)+1)%3))
	r.fill("~t", 1, 10)

	r.tidemark("run ~g")
	r.contains(r.corrections(), "the log was truncated", "from 15 to 10")
	r.expect(`select count(distinct kafka_offset), count(*) from app.calls`, "20 20")
	// Offsets 10 to 14 now name other records, so a service must get other idempotency keys for them.
	r.expect(`select max(replay_until) from tidemark.batches`, "15")
}

func TestTheRegisterHasARowAnHourAndIsPruned(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	for range 2 {
		r.send("a")
		r.tidemark("run ~g")
	}
	r.expect(`select bool_and(period = date_trunc('hour', set_at, 'UTC')), count(*) = count(distinct period), max(position) from tidemark.positions`, "t t 2")

	r.exec(`set local tidemark.own_write = on;
		delete from tidemark.positions where position < 2;
		update tidemark.positions set period = '2020-01-10 00:00Z';
		insert into tidemark.positions (period, bus_id, topic, partition, position)
		select period - hours * interval '1 hour', bus_id, topic, partition, 1 from tidemark.positions, generate_series(1, 150) hours`)
	r.send("a")
	r.tidemark("run ~g")
	r.expect(`select count(*), min(period) = '2020-01-10 00:00Z'::timestamptz - interval '98 hours' from tidemark.positions`, "100 t")
	r.contains(r.listed("positions ~g --history", "topic", "partition", "position", "period"), "~t 0 3 ", "; ~t 0 2 2020-01-10T00:00:00Z; ~t 0 1 2020-01-09T23:00:00Z")

	// The clock has gone back: the newest period is in the future.
	r.exec(`set local tidemark.own_write = on; update tidemark.positions set period = '2999-01-01 00:00Z' where position = 3`)
	r.send("a")
	r.tidemark("run ~g")
	r.expect(`select position, period = '2999-01-01 00:00Z' from tidemark.current_positions`, "4 t")
	r.expect(`select count(*) from tidemark.journal where message like '%register was edited%'`, "0")
}

func TestRegisterEditsInSQLAreObeyedAndJournalled(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a", "b", "c")
		r.consume(`topics: [{topic: ~t, start: latest, handler: {module: app, method: append}}]`)
		r.tidemark("run ~g")
		r.send("d")
		r.tidemark("run ~g")

		r.exec(`update tidemark.positions set position = 2`)
		r.expect(`select count(leader_epoch) from tidemark.positions`, "0")
		r.tidemark("run ~g")
		r.expect(bodies, "d c d")

		r.exec(`delete from tidemark.positions`)
		r.tidemark("run ~g")
		r.expect(bodies, "d c d a b c d")
		r.contains(r.listed("journal", "author", "message"), r.database.Name+" The register was edited: topic ~t, partition 0", "from 4 to 2", "from 4 to -")
	})
}
