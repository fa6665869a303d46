package acceptance

import (
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const idempotently = "idempotent: true, " + appends

func TestASendersRepeatIsAppliedOnce(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.consume(idempotently)
		r.send("k=A", "k=A", "j=A", "k=B", "k=A", "same", "same", "k=", "k="+tombstone, "k="+tombstone)
		r.tidemark("run ~g")
		r.send("j=A", "j=bad")
		r.tidemark("run ~g")
		r.expect(statuses, "processed cancelled processed processed processed processed processed processed processed cancelled cancelled failed")
		r.expect(`select distinct reason from tidemark.inbox where status = 'cancelled'`, "Message already processed")

		// The failure left the hash as it was.
		r.tidemark("inbox skip --consumer c")
		r.send("j=A")
		r.tidemark("run ~g")
		r.expect(`select count(*) from app.calls`, "8")
	})
}

func TestOnlyASuccessReplacesAHash(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.exec(`create function app.choose(m tidemark.message) returns text language sql as $$
		select app.append(m); select case when m.body = 'no' then 'refused' end $$`)
	r.consume(`idempotent: true, topics: [{topic: ~t, handler: {module: app, method: choose}}]`)
	r.send("k=no", "k=no", "k=A", "k=no", "k=A", "j=1", "j=bad", "i=2")
	r.tidemark("run ~g")
	r.expect(`select string_agg(coalesce(left(reason, 7), status), ' ' order by kafka_offset) from tidemark.inbox`, "refused refused processed refused Message processed cannot  processed")
}

func TestAHashThatMayBeOutOfDateIsNotUsed(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	process := func(consumer, message string) {
		r.apply(r.file("buses: [{name: ~g, cluster: main, group_id: ~g, past_end: beginning}]", consumer))
		r.send(message)
		r.tidemark("run ~g")
	}
	process(idempotently, "k=A")
	process(appends, "k=B")
	process(idempotently, "k=A")
	process(idempotently, "k=A")
	r.expect(bodies, "A B A")

	r.deleteTopic("~t")
	r.createTopic("~t", 1)
	process(idempotently, "k=A")
	r.expect(bodies, "A B A A")

	r.exec(`update tidemark.hashes set processed_at = now() - interval '71 hours'`)
	r.tidemark("run ~g")
	r.expect(`select count(*) from tidemark.hashes`, "1")
	r.exec(`update tidemark.hashes set processed_at = now() - interval '73 hours'`)
	r.tidemark("run ~g")
	r.expect(`select count(*) from tidemark.hashes`, "0")
}

func TestAReplayRunsOnlyIfHashesAreForgotten(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 2)
	r.consume(idempotently)
	r.send("k=A", "keyless")
	r.produce(&kgo.Record{Partition: 1, Key: []byte("j"), Value: []byte("other")})
	r.tidemark("run ~g")
	calls := func() string {
		r.tidemark("run ~g")
		return r.query(`select count(*) from app.calls`)
	}

	r.contains(r.try("reset ~g --all-topics --to-earliest --execute", "").err, "add --forget-hashes")
	r.equal("calls after a plain rewind", calls(), "3")
	r.tidemark("reset ~g --topic ~t:0 --to-earliest --forget-hashes --execute")
	r.tidemark("reset ~g --topic ~t:1 --to-earliest --execute")
	r.equal("calls after forgetting one partition's", calls(), "5")

	console := r.serve()
	_, page := r.request(http.MethodGet, r.busURL(console)+"/reset?strategy=earliest", "")
	r.contains(page, `name="forget_hashes"`)
	_, page = r.request(http.MethodGet, console.url+"/inbox/hashes?key=j", "")
	record := r.query(`select left(encode(sha256('j'), 'hex'), 32)`)
	r.contains(page, record)
	r.request(http.MethodPost, console.url+"/inbox/hashes", "bus=1&topic=~t&record="+record)
	r.produce(&kgo.Record{Partition: 1, Key: []byte("j"), Value: []byte("other")})
	r.equal("calls after forgetting one hash", calls(), "6")

	r.request(http.MethodPost, console.url+"/inbox/actions/again?id="+r.query(`select min(id) from tidemark.inbox where key = 'k'`), "")
	r.equal("calls after processing one again", calls(), "7")
}
