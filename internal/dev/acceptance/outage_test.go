package acceptance

import (
	"fmt"
	"net"
	"testing"
)

const noneFailed = `select count(*) from tidemark.exceptions`

func TestARevokedPrivilegeFailsNothing(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 2)
		r.exec(`create table app.items (id int primary key); revoke insert on app.items from current_user`)
		r.convertItems()
		r.send(`{"id":1}`, `{"id":2}`)
		r.refused(r.try("run ~g --patience 1s", ""), "nothing moved for 1s", "permission denied for table items")

		console := r.serveStarted()
		r.awaitContains(func() string { return r.busForm(console) }, "Consumer c waits: permission denied for table items")
		r.expect(statuses, "new new")

		r.exec(`grant insert on app.items to current_user`)
		r.await(`select count(*) from app.items`, "2")
		r.awaitContains(func() string { return r.busForm(console) }, "Running")
		r.expect(noneFailed, "0")
		r.contains(r.listed("journal", "count", "message"), "2 Consumer c waits: permission denied", "Consumer c goes on")
	})
}

// setReadOnly ends the sessions there are, as a failover would, since the setting applies to new ones.
func (r *rig) setReadOnly(readOnly bool) {
	r.Helper()
	_, err := r.admin.Exec(r.Context(), fmt.Sprintf(`alter database %s set default_transaction_read_only = %t`, r.database.Name, readOnly))
	r.check(err)
	if readOnly {
		r.cutConnections()
	}
}

func (r *rig) cutConnections() {
	r.query(`select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name like 'tidemark%'`)
}

func TestAReadOnlyServerFailsNothing(t *testing.T) {
	onBothKafkas(t, func(r *rig) {
		r.createTopic("~t", 1)
		r.consume(appends)
		r.send("a")
		console := r.serveStarted()
		r.await(bodies, "a")

		r.setReadOnly(true)
		r.send("b", "c")
		r.awaitContains(console.log.String, `msg="a consumer waits"`, "read-only transaction")
		r.awaitContains(func() string { return r.busForm(console) }, "Waiting", "The database is read-only")
		r.equal("the position", r.positions("position", "lag"), "1 2")

		r.setReadOnly(false)
		r.await(bodies, "a b c")
		r.expect(noneFailed, "0")
		r.awaitContains(func() string { return r.listed("journal", "level", "message") }, "warning Consumer c waits", "read-only transaction")
	})
}

func TestCutConnectionsLoseAndRepeatNothing(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 4)
	r.consume(`parameters: {max.poll.records: 20}, ` + appends)
	r.serveStarted()
	for round := range 5 {
		r.fill("~t", 4, 500)
		r.await(fmt.Sprintf(`select count(*) > %d from app.calls`, round*2000), "t")
		r.cutConnections()
	}
	r.await(exactlyOnceInOrder, "t 10000")
	r.expect(noneFailed, "0")
}

func TestADroppedHandlerIsWaitedFor(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.consume(appends)
	r.exec(`alter function app.append rename to away`)
	r.send("a")
	console := r.serveStarted()
	r.awaitContains(func() string { return r.busForm(console) }, "function app.append(tidemark.message) does not exist")
	r.exec(`alter function app.away rename to append`)
	r.await(statuses, "processed")
}

func TestADeadClusterIsNamed(t *testing.T) {
	r := onKfake(t)
	r.createTopic("~t", 1)
	r.send("a")
	r.consume(appends)
	r.tidemark("run ~g")

	// A listener of our own that hangs up, so that no other program can be at the address.
	dead, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	defer dead.Close()
	go func() {
		for conn, err := dead.Accept(); err == nil; conn, err = dead.Accept() {
			conn.Close()
		}
	}()
	r.address = dead.Addr().String()
	r.consume(appends)
	r.refused(r.try("run ~g --patience 1s", ""), "Kafka at "+r.address+" does not answer")
	r.equal("the row", r.positions("position", "latest", "lag", "state"), "1 null null unknown")
	r.contains(r.busForm(r.serve()), "does not answer", "Bounds unknown")
}
