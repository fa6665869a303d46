package acceptance

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/dev/testenv"
)

// withoutLastReceipt leaves the database as a crash would, between Kafka's commit and the record of it.
func (r *rig) withoutLastReceipt() {
	r.Helper()
	r.exec(`delete from tidemark.receipts where number = (select max(number) from tidemark.receipts)`)
}

// transactionalClient has begun a transaction, and written records in it.
func (r *rig) transactionalClient(id string, written ...*kgo.Record) *kgo.Client {
	r.Helper()
	client := r.newClient(r.T, kgo.TransactionalID(id))
	r.check(client.BeginTransaction())
	r.produceWith(client, written)
	return client
}

func TestABatchWhoseReceiptWasLostIsFoundByItsMarker(t *testing.T) {
	r := onApache(t)
	r.withProducer()
	r.enqueue("a=1")
	r.tidemark("run out")
	r.tidemark("start out")
	server := r.serve()
	r.enqueue("a=2")
	r.awaitEqual("sent", func() string { return r.outbox("", "status") }, "sent; sent")

	// Another producer's open transaction on the state topic hides the next marker from a reader of committed records.
	other := r.transactionalClient(r.named("~other"), &kgo.Record{Topic: "~state", Key: []byte("other")})
	r.enqueue("a=3")
	r.awaitEqual("sent", func() string { return r.outbox("", "status") }, "sent; sent; sent")
	r.tidemark("stop out")
	server.stop()
	r.withoutLastReceipt()
	r.enqueue("a=4")
	aborted := make(chan error)
	time.AfterFunc(2*time.Second, func() { aborted <- other.EndTransaction(r.Context(), kgo.TryAbort) })
	ran := r.try("run out", "")
	r.check(<-aborted)
	r.succeeds(ran)
	r.equal("Kafka", r.sent(), "a=1 a=2 a=3 a=4")
	r.equal("the outbox", r.outbox("", "status", "partition"), "sent 0; sent 0; sent null; sent 0")
}

// A leader that has been replaced without knowing it gives such an answer.
func TestAnOldEndOfTheStateTopicDoesNotHideAMarker(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	r.enqueue("a=1")
	r.tidemark("run out")
	r.withoutLastReceipt()
	r.fake.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		if asked, _ := request.(*kmsg.ListOffsetsRequest); asked.Topics[0].Topic != r.named("~state") {
			return nil, nil, false
		}
		response, _ := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: r.named("~state"), Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 0}}}}
		return response, nil, true
	})
	r.enqueue("a=2")
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), "a=1 a=2")
}

func TestAnEarlierWritersTransactionIsAbortedAndCannotCommit(t *testing.T) {
	r := onApache(t)
	r.withProducer()
	r.enqueue("a=1")
	zombie := r.transactionalClient("tidemark-"+r.query(`select identity from tidemark.producers`), records("a=1")...)
	r.tidemark("run out")
	if zombie.EndTransaction(r.Context(), kgo.TryCommit) == nil {
		t.Error("the earlier writer has committed")
	}
	r.equal("Kafka", r.sent(), "a=1")
}

// restoredCopy is another installation, with a backup of this one's database and the same Kafka.
func (r *rig) restoredCopy() *rig {
	r.Helper()
	backup := filepath.Join(r.TempDir(), "backup")
	testenv.Require(r, testenv.Dump(r.Context(), r.database.URL, backup))
	restored := &rig{T: r.T, broker: r.broker, database: testenv.NewDatabase(r.T), dataDir: r.dataDir}
	testenv.Require(r, testenv.Restore(r.Context(), restored.database.URL, backup))
	restored.admin, restored.own = r.pool(restored.database.AdminURL), r.pool(restored.database.URL)
	return restored
}

func TestARestoredQueueIsSentUnlessKafkaIsAhead(t *testing.T) {
	r := onApache(t)
	r.withProducer()
	r.enqueue("a=1")
	r.tidemark("run out")
	r.enqueue("a=2")
	moved := r.restoredCopy()
	moved.enqueue("a=3")
	moved.tidemark("run out")
	r.equal("after a move", r.sent(), "a=1 a=2 a=3")

	// The first database is now an old backup.
	r.enqueue("b=1")
	r.refused(r.try("run out", ""), "Kafka has batch 2, which this database did not send")
	r.equal("the state", r.listed("status out", "state"), "waiting")
	r.refused(r.try("resume out --send-again", ""), "nothing to send again")
	r.equal("while it asks", r.sent(), "a=1 a=2 a=3")
	r.tidemark("resume out")
	r.refused(r.try("resume out", ""), "has not halted")
	r.tidemark("run out")
	r.equal("after resuming", r.sent(), "a=1 a=2 a=3 a=2 b=1")
	found := r.readCommitted("~t")
	r.equal("the repeat's id", fmt.Sprintf("%s", found[3].Headers), fmt.Sprintf("%s", found[1].Headers))

	// Both have now sent a batch 2, and only its nonce tells them apart.
	moved.refused(moved.try("run out", ""), "Kafka has batch 2, which this database did not send; its own last is 2")
}

func TestBatchesThatKafkaHasLostAreSentAgainOnRequest(t *testing.T) {
	r := onApache(t)
	r.createTopic("~state", 1)
	r.withProducer()
	for _, message := range []string{"a=1", "a=2"} {
		r.enqueue(message)
		r.tidemark("run out")
	}
	ends, err := r.kadm.ListEndOffsets(r.Context(), r.named("~state"))
	r.check(err)
	deleted, err := r.kadm.DeleteRecords(r.Context(), ends.Offsets())
	r.check(err)
	r.check(deleted.Error())
	r.enqueue("a=3")
	r.refused(r.try("run out", ""), "Kafka has lost what it was sent")
	r.contains(r.tidemark("resume out --send-again"), "sent again: 2")
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), "a=1 a=2 a=1 a=2 a=3")

	// A new state topic is no loss.
	r.apply(strings.Replace(r.producerFile(sendsEvents, ""), "~state", "~moved", 1))
	r.enqueue("a=4")
	r.tidemark("run out")
	r.exec(`update tidemark.settings set message_retention = '0'`)
	r.enqueue("a=5")
	r.tidemark("run out")
	r.equal("after retention", r.outbox("", "status"), "")
	r.enqueue("a=6")
	r.tidemark("run out")
	r.equal("Kafka", r.sent(), "a=1 a=2 a=1 a=2 a=3 a=4 a=5 a=6")
}

// A standby that was behind has the producer's claim too, and a pooler may hide the failover from a session that is idle.
func TestASessionDoesNotGoOnOverBatchesThatTheDatabaseHasLost(t *testing.T) {
	r := onKfake(t)
	r.withProducer()
	r.tidemark("start out")
	r.serve()
	for i, message := range []string{"a=1", "a=2"} {
		r.enqueue(message)
		r.await(`select count(*) from tidemark.receipts`, fmt.Sprint(i+1))
	}
	r.exec(`delete from tidemark.receipts where number = 2; delete from tidemark.sealed_batches where number = 2`)
	r.enqueue("a=3")
	r.await(`select count(*) from tidemark.journal where message like 'Kafka has batch 2, which this database did not send%'`, "1")
	r.equal("Kafka", r.sent(), "a=1 a=2")
}

func TestAnOffsetThatKafkaGivesOutAgainIsReportedAsALoss(t *testing.T) {
	const reports = `select count(*) from tidemark.journal where level = 'error' and message like 'Topic ~t, partition 0: Kafka has lost%reached offset 2,%from 0,%'`
	r := onKfake(t)
	r.withProducer()
	r.enqueue("a=1", "a=2", "a=3")
	r.tidemark("run out")
	r.deleteTopic("~t")
	r.createTopic("~t", 1)
	for _, messages := range [][]string{{"a=4", "a=5"}, {"a=6"}} {
		r.enqueue(messages...)
		r.tidemark("run out")
		r.expect(reports, "1")
	}
	r.expect(`select count(*) from tidemark.journal where level = 'error'`, "1")
	r.equal("Kafka", r.sent(), "a=4 a=5 a=6")
}
