//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"tidemark/internal/dev/testenv"
)

// firstRelease has what the first release's own binary wrote: the dump of an installation that it left with work
// unfinished, and the list of what a script could use. If the variable releasedBinary names that binary, the test runs
// it, writes both files again, and upgrades the live database in place of the dump.
const (
	firstRelease   = "testdata/releases/1"
	releasedBinary = "TIDEMARK_RELEASED_BINARY"
)

const (
	userPassword   = "a long password"
	storedBotToken = "123:the-bots-token"
)

var dumpedYear = regexp.MustCompile(`\b\d{4}(-\d\d-\d\d \d\d:)`)

// upgradeSchema has a handler that appends a row per call, so that a repeat shows. While app.troubles has its rows, a
// body that begins with "bad" fails, and one that begins with "stall" makes its consumer wait.
const upgradeSchema = applicationSchema + `;
	create table app.troubles (prefix text, code text);
	insert into app.troubles values ('bad', 'raise_exception'), ('stall', 'disk_full');
	create function app.take(m tidemark.message) returns void language plpgsql as $$
	declare
	    trouble text := (select code from app.troubles where starts_with(m.body, prefix));
	begin
	    if trouble is not null then raise 'cannot take %', m.body using errcode = trouble; end if;
	    insert into app.calls (consumer, topic, partition, kafka_offset, key, body) values (m.consumer, m.topic, m.partition, m.kafka_offset, m.key, m.body);
	end $$;
	create table app.customers (id int primary key);
	create table app.orders (id int primary key, state varchar(5), customer int references app.customers);
	create table app.lines (order_id int, line int, sku text);
	update tidemark.settings set message_retention = '36500 days', hash_retention = '36500 days', journal_retention = '36500 days'`

// period says how far the release got with a part of the traffic.
type period int

const (
	// settled messages were processed, or else failed, were held or were being retried.
	settled period = iota
	// waiting messages were stored, and most of them not yet processed.
	waiting
	// unread messages were only in Kafka.
	unread
)

const eventKeys = 20

// events gives each key of the topic four bodies. The first repeats the last of the period before, so only a hash from
// that period can cancel it.
func events(p period) (built []*kgo.Record) {
	for step := int(p) * 3; step <= int(p)*3+3; step++ {
		for key := range eventKeys {
			built = append(built, &kgo.Record{Topic: "events", Partition: int32(key % 2), Key: fmt.Append(nil, key), Value: []byte(eventBody(key, step))})
		}
	}
	return built
}

func eventBody(key, step int) string {
	switch {
	case key%7 == 3 && step == 1:
		return "bad-1"
	case key == 8 && step == 5:
		return "stall-5"
	}
	return fmt.Sprint(step)
}

func traffic(p period) []*kgo.Record {
	steps := [][]string{
		settled: {"a=1", "b=bad-2", "c=3"},
		waiting: {"a=4", "5"},
		unread:  {"b=6"},
	}
	orders := [][]string{
		settled: {
			`1={"id":1,"state":"new","lines":[{"sku":"a"},{"sku":"b"}]}`,
			`2={"id":2,"state":"too long"}`, `2={"id":2,"state":"paid","lines":[{"sku":"c"}]}`,
			`3={"id":3,"state":"new","customer":7}`, `3={"id":3,"state":"paid","customer":7}`,
			`4={"id":4,"lines":[{"sku":"d"}]}`,
		},
		waiting: {`1={"id":1,"state":"paid","lines":[{"sku":"e"}]}`, "4=" + tombstone, `5={"id":5,"state":"new"}`},
		unread:  {`5={"id":5,"state":"paid"}`},
	}
	return slices.Concat(events(p), addressedTo("steps", records(steps[p]...)), addressedTo("orders", records(orders[p]...)))
}

// newUpgrade has a Kafka that needs a login, with empty topics. The dump names each topic's id by a placeholder.
func newUpgrade(t *testing.T) installation {
	t.Helper()
	t.Parallel()
	login := plain.Auth{User: "erp", Pass: "the login's password"}
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), kfake.Superuser("PLAIN", login.User, login.Pass))
	testenv.Require(t, err)
	t.Cleanup(fake.Close)
	b := &broker{address: fake.ListenAddrs()[0], prefix: "x" + testenv.UniqueName() + "-", fake: fake}
	b.client = b.newClient(t, kgo.SASL(login.AsMechanism()))
	b.kadm = kadm.NewClient(b.client)

	i := newInstallationOn(t, b)
	i.createTopic("events", 2)
	i.createTopic("steps", 1)
	i.createTopic("orders", 1)
	topics, err := i.kadm.ListTopics(t.Context())
	i.check(err)
	for n, topic := range topics.Sorted() {
		id := topic.ID[:]
		i.standIns[fmt.Sprintf("11111111-1111-1111-1111-%012d", n)] = fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	}
	return i
}

// leaveWorkUnfinished has a release's binary run the bus until it has messages in every status, and then stops it as
// the manual says to before an upgrade. The bus stays started.
func (i installation) leaveWorkUnfinished(binary string) {
	released := func(line string) string {
		i.Helper()
		command := exec.CommandContext(i.Context(), binary, i.arguments(line)...)
		command.Stdin = strings.NewReader(userPassword)
		var complaints testenv.Output
		command.Stderr = &complaints
		output, err := command.Output()
		if err != nil {
			i.Fatalf("%s: %v\n%s", line, err, &complaints)
		}
		return string(output)
	}
	released("migrate")
	i.exec(upgradeSchema)
	released("apply -f " + i.writeFile(i.read(firstRelease, "exchange.yaml")))
	released("user add admin --role admin")
	released("start erp")

	process, err := testenv.StartProcess(exec.Command(binary, i.arguments("serve --listen 127.0.0.1:0")...))
	i.check(err)
	defer process.Kill()
	i.awaitContains(process.Output, "The console is at")
	console := server{url: consoleURL.FindString(process.Output())}
	i.equal("signing in", i.signIn(console, "admin", userPassword), "303")
	alerts := url.Values{
		"revision": {"1"}, "telegram_token.typed": {storedBotToken}, "telegram_chat": {"7"}, "telegram_api": {i.standIns[storedService]},
		"alert_language": {"en"}, "time_lag_limit": {"0"}, "delay": {"0"},
	}
	i.equal("saving the alerts", i.status(http.MethodPost, console.url+"/alerts", alerts.Encode()), "303")

	i.produce(traffic(settled)...)
	i.await(`select count(*) from tidemark.inbox where status <> 'new'`, fmt.Sprint(len(traffic(settled))))
	released("block sales --processing")
	i.awaitContains(func() string { return released("status") }, "blocked")
	// Nothing shows when a worker has seen the block. The release promises that it takes two seconds.
	time.Sleep(3 * time.Second)
	i.produce(traffic(waiting)...)
	i.await(`select count(*) from tidemark.inbox`, fmt.Sprint(len(traffic(settled))+len(traffic(waiting))))
	i.awaitContains(i.service.bodies, "failed messages", "cannot take stall-5")
	i.await(`select count(*) from tidemark.alert_outbox`, "0")

	surface := strings.Join(i.surface(released, console), "\n") + "\n"
	i.check(os.WriteFile(filepath.Join(firstRelease, "surface.txt"), []byte(surface), 0o600))
	i.check(process.Process.Signal(syscall.SIGTERM))
	<-process.Exited()
	i.writeDump(firstRelease)
}

func TestWorkThatTheFirstReleaseLeftUnfinishedIsDoneExactlyOnce(t *testing.T) {
	i := newUpgrade(t)
	if binary := os.Getenv(releasedBinary); binary != "" {
		i.leaveWorkUnfinished(binary)
	} else {
		// The dump's times are moved to an earlier year, so that its retry is due whatever this machine's clock says.
		i.load(dumpedYear.ReplaceAllString(i.read(firstRelease, "dump.sql"), "2020$1"))
		i.produce(slices.Concat(traffic(settled), traffic(waiting))...)
	}
	i.produce(traffic(unread)...)
	noticesBefore := len(i.service.seen())

	const statuses = `select topic, string_agg(distinct status, ' ') from tidemark.inbox group by topic order by topic`
	const left = "events cancelled failed held new processed; orders failed held new processed retrying; steps failed held processed"
	i.expect(statuses, left)
	const inbox = `select * from tidemark.inbox order by id`
	before := i.query(inbox)
	i.tidemark("migrate")
	i.expect(inbox, before)

	// What only waited goes on by itself. The failed messages stay failed, and hold back new ones with their keys.
	i.exec(`delete from app.troubles where prefix = 'stall'; insert into app.customers values (7)`)
	console := i.serveSignedOut()
	i.equal("signing in", i.signIn(console, "admin", userPassword), "303")
	i.awaitSurface(firstRelease, console) // While a consumer is blocked, the bus has a reason to show.
	i.tidemark("unblock sales --processing")
	i.await(`select topic, status, count(*) from tidemark.inbox where status not in ('processed', 'cancelled') group by 1, 2 order by 1, 2`,
		"events failed 3; events held 30; orders failed 1; orders held 1; steps failed 1; steps held 4")

	i.exec(`delete from app.troubles; alter table app.orders alter state type text`)
	for _, consumer := range []string{"events", "steps", "sales"} {
		i.tidemark("inbox retry --consumer " + consumer)
	}
	i.await(`select topic, status, count(*) from tidemark.inbox group by 1, 2 order by 1, 2`,
		"events cancelled 40; events processed 200; orders processed 10; steps processed 6")
	for key := range eventKeys {
		var want []string
		for step := range 10 {
			want = append(want, eventBody(key, step))
		}
		i.expect(fmt.Sprintf(`select body from app.calls where topic = 'events' and key = '%d' order by n`, key), strings.Join(want, "; "))
	}
	i.expect(`select body from app.calls where topic = 'steps' order by n`, "1; bad-2; 3; 4; 5; 6")
	i.expect(`select id, state, customer, sku from app.orders full join app.lines on order_id = id order by id`,
		"1 paid NULL e; 2 paid NULL c; 3 paid 7 NULL; 5 paid NULL NULL")
	i.equal("the positions", i.listed("positions erp", "topic", "position", "lag"), "events 120 0; events 120 0; orders 10 0; steps 6 0")
	i.equal("the corrections", i.corrections(), "")

	// The alert that the release began is ended with the token that it encrypted, and is not announced again.
	i.awaitEqual("the notices of failures", func() string {
		var notices []string
		for _, notice := range i.service.seen()[noticesBefore:] {
			if strings.Contains(notice.body, "failed messages") {
				notices = append(notices, notice.path+" "+strings.TrimSpace(notice.body))
			}
		}
		return strings.Join(notices, "; ")
	}, "/bot"+storedBotToken+`/sendMessage {"chat_id":"7","text":"Tidemark alert is over, bus erp: failed messages"}`)
}
