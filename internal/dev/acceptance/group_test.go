package acceptance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// exactlyOnceInOrder is "t" when each partition's calls are its offsets from zero, each once and in order.
const exactlyOnceInOrder = `
	select bool_and(kafka_offset = place), count(*)
	from (select kafka_offset, row_number() over (partition by topic, partition order by n) - 1 as place from app.calls) calls`

const partitionsPerReader = `select count(*) from tidemark.partitions where token is not null group by reader_id`

func TestConsumersWithOneGroupIDSplitATopic(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 4)
		r.consume("name: one, "+appends, "name: two, "+appends)
		r.serveStarted()
		r.await(partitionsPerReader, "2; 2")
		r.fill("~t", 4, 50)
		r.await(exactlyOnceInOrder, "t 200")
		r.expect(`select consumer, count(distinct partition), count(*) from app.calls group by 1 order by 1`, "one 2 100; two 2 100")

		r.tidemark("block one --reading")
		r.await(partitionsPerReader, "4")
		r.fill("~t", 4, 50)
		r.await(exactlyOnceInOrder, "t 400")
		r.expect(`select consumer, count(*) from app.calls group by 1 order by 1`, "one 100; two 300")
	})
}

func TestConsumersWithTwoGroupIDsEachGetEverything(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 4)
		r.fill("~t", 4, 50)
		r.consume("name: one, "+appends, "name: two, group_id: ~h, "+appends)
		r.tidemark("start ~h")
		r.serveStarted()
		r.await(`select consumer, count(distinct (partition, kafka_offset)), count(*) from app.calls group by 1 order by 1`, "one 200 200; two 200 200")
	})
}

func TestOrderSurvivesAPartitionChangingHands(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume("name: one, processing_blocked: true, "+appends, "name: two, reading_blocked: true, "+appends)
	r.send("a", "b")
	r.serveStarted()
	r.await(`select count(*) from tidemark.inbox`, "2")
	r.tidemark("block one --reading")
	r.tidemark("unblock two --reading")
	r.await(`select count(*) from tidemark.partitions p join tidemark.consumers c on c.id = p.reader_id where c.name = 'two'`, "1")
	r.send("c")
	r.await(`select count(*) from tidemark.inbox`, "3")
	r.tidemark("unblock one --processing")
	r.await(`select consumer, body from app.calls order by n`, "one a; one b; two c")
}

func TestTwoProcessesShareABus(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 4)
		r.consume(`parameters: {max.poll.records: 20}, ` + appends)
		first := r.serveStarted()
		r.fill("~t", 4, 500)
		r.serve()
		r.await(`select count(*) from tidemark.run_workers`, "2")
		r.fill("~t", 4, 500)
		first.stop()
		r.fill("~t", 4, 500)
		r.await(exactlyOnceInOrder, "t 6000")
		r.expect(`select count(*) from tidemark.runs`, "1")
	})
}

func TestAMemberOutsideTheInstallationIsNamed(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 2)
		r.fill("~t", 2, 5)
		stranger := r.newClient(r.T, kgo.ClientID("stranger"), kgo.ConsumerGroup(r.named("~g")), kgo.ConsumeTopics(r.named("~t")))
		stranger.PollFetches(r.Context())
		r.consume(appends)
		r.contains(r.positions("reader"), "stranger@", "(outside)")
		r.refused(r.try("run ~g --patience 2s", ""), "nothing moved for 2s", "is read by stranger@", "outside this installation")
	})
}

func TestAWorkerWhoseClaimWasTakenRejoinsAndReloads(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.send("a")
		r.consume(appends)
		console := r.serveStarted()
		r.await(bodies, "a")
		// As if another worker had taken the partition, and stored the next message.
		r.exec(`update tidemark.partitions set token = gen_random_uuid(); update tidemark.positions set position = 2`)
		r.send("stored elsewhere", "c")
		r.await(bodies, "a c")
		r.contains(console.log.String(), "rejoins its group")
	})
}
