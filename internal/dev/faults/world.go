//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kadm"

	"tidemark/internal/dev/testenv"
)

// The handler appends a row per call, since an upsert would hide a repeat. It refuses bad messages until it is mended.
const applicationSchema = `
	create table calls (n bigint generated always as identity primary key, topic text, partition int, kafka_offset bigint, key text, body text);
	create table mended ();
	create function append(m tidemark.message) returns void language plpgsql as $$
	begin
	    if m.body like 'bad%' then
	        if not exists (select from mended) then raise 'cannot take %', m.body; end if;
	    end if;
	    insert into calls (topic, partition, kafka_offset, key, body) values (m.topic, m.partition, m.kafka_offset, m.key, m.body);
	end $$`

const directoryFile = `
alerts: {delay: 1s, webhook_url: "%s"}
clusters: [{name: main, nodes: [%s], parameters: {%s}}]
modules: [{name: service, url: "http://%s", timeout: 2s, batch: %d}]
dispatchers:
  - name: default
    transport_threads: %d
    processing_threads: %d
    producers:
      - {name: out, cluster: main, topics: [{topic: outgoing}, {topic: stock, table: public.stock}]}
      - {name: marked, cluster: main, state_topic: fragile-markers, topics: [{topic: fragile-marked}]}
      - {name: unmarked, cluster: main, topics: [{topic: fragile-unmarked}]}
    consumers:
      - {name: first, cluster: main, group_id: bus, topics: [{topic: ordered, handler: {module: public, method: append}}]}
      - {name: second, cluster: main, group_id: bus, topics: [{topic: ordered, handler: {module: public, method: append}}]}
      - name: keyed
        cluster: main
        group_id: bus
        order: %s
        idempotent: %t
        topics: [{topic: keyed, handler: {module: public, method: append}}, {topic: posted, handler: {module: service, method: take}}]
      - name: converting
        cluster: main
        group_id: bus
        order: %s
        topics:
          - {topic: folded, conversion: {rules: folded}}
          - {topic: sectioned, conversion: {rules: sectioned}}
          - {topic: mirrored, conversion: {rules: mirrored}}
      - {name: fragile, cluster: main, group_id: fragile, topics: [{topic: fragile-in, handler: {module: service, method: take}}]}
` + rulesFile

// world is one seed's servers and processes.
type world struct {
	dir, binary string
	// batchSizes are the values that max.poll.records is drawn from.
	batchSizes []int
	kafka      testenv.ApacheCluster
	admin      *kadm.Client
	disk       disk
	primary    atomic.Pointer[server]
	// database has a URL that follows a failover, and that no network fault breaks. observer is the suite's own pool on it.
	database testenv.Database
	observer *pgxpool.Pool
	pooler   *testenv.Pooler
	service  service
	// Each node reaches PostgreSQL through a wire of its own, and the third through the pooler too.
	nodes [3]node
	// toBrokers carry Tidemark's traffic to each broker, and amongBrokers that of the other brokers.
	toBrokers, amongBrokers []*wire
	toService               *wire
	// wires has every wire, to close it in the end.
	wires []*wire

	traffic     traffic
	application application
}

// node is a `tidemark serve`.
type node struct {
	url  string
	wire *wire
	// mu is held by a fault that signals the process, or replaces it.
	mu      sync.Mutex
	process *testenv.Process
	// log has what its earlier processes printed.
	log strings.Builder
}

func (w *world) newWire(server func() string) (*wire, error) {
	made, err := newWire(server)
	if err == nil {
		w.wires = append(w.wires, made)
	}
	return made, err
}

// via returns a URL with another host and port.
func via(address, host string) string {
	parsed, _ := url.Parse(address) // It has been connected to.
	parsed.Host = host
	return parsed.String()
}

func (w *world) start(ctx context.Context) (err error) {
	if err := w.startKafka(ctx); err != nil {
		return err
	}
	if err := w.startDatabase(ctx); err != nil {
		return err
	}
	if w.toService, err = w.newWire(fixed(w.service.start())); err != nil {
		return err
	}
	if _, err := w.tidemark(ctx, "", "migrate"); err != nil {
		return err
	}
	return w.exec(ctx, sendingSchema+rulesSchema+applicationSchema)
}

func (w *world) startKafka(ctx context.Context) (err error) {
	w.kafka, err = testenv.StartRelayedCluster(ctx, w.dir, func(own testenv.Listeners) (testenv.Listeners, error) {
		clients, clientsErr := w.newWire(fixed(own.Clients))
		brokers, brokersErr := w.newWire(fixed(own.Brokers))
		if err := errors.Join(clientsErr, brokersErr); err != nil {
			return own, err
		}
		w.toBrokers = append(w.toBrokers, clients)
		w.amongBrokers = append(w.amongBrokers, brokers)
		return testenv.Listeners{Clients: clients.address(), Brokers: brokers.address()}, nil
	})
	if err != nil {
		return err
	}
	w.traffic.brokers = w.kafka.Addresses()
	client, err := w.traffic.newClient()
	if err != nil {
		return err
	}
	w.admin = kadm.NewClient(client)
	for topic, count := range partitionCounts {
		configs := map[string]*string{}
		if topic == outgoingTopic {
			configs["max.message.bytes"] = new(largestOutgoing)
		}
		if _, err := w.admin.CreateTopic(ctx, count, int16(len(w.kafka)), configs, topic); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) startDatabase(ctx context.Context) (err error) {
	if w.disk, err = newDisk(filepath.Join(w.dir, "disk")); err != nil {
		return err
	}
	dir, err := w.newServerDir()
	if err != nil {
		return err
	}
	if err := w.startPostgres(ctx, dir); err != nil {
		return err
	}
	if w.database, err = testenv.CreateDatabase(ctx, w.primary.Load().URL); err != nil {
		return err
	}
	toPrimary := func() string { return w.primary.Load().address() }
	front, err := w.newWire(toPrimary)
	if err != nil {
		return err
	}
	w.database.URL = via(w.database.URL, front.address())
	if w.observer, err = pgxpool.New(ctx, w.database.URL); err != nil {
		return err
	}
	if w.pooler, err = testenv.StartPooler(ctx, w.dir, w.database); err != nil {
		return err
	}
	pooled, err := url.Parse(w.pooler.URL)
	if err != nil {
		return err
	}
	for i, server := range []func() string{toPrimary, toPrimary, fixed(pooled.Host)} {
		n := &w.nodes[i]
		if n.wire, err = w.newWire(server); err != nil {
			return err
		}
		n.url = via(w.database.URL, n.wire.address())
	}
	return nil
}

func (w *world) stop() {
	for i := range w.nodes {
		n := &w.nodes[i]
		n.kill()
		_ = os.WriteFile(filepath.Join(w.dir, fmt.Sprint("serve-", i, ".log")), []byte(n.log.String()), 0o600) // It only helps to explain a failure.
	}
	if w.admin != nil {
		w.admin.Close()
		w.kafka.Stop()
	}
	for _, open := range w.wires {
		open.close()
	}
	w.service.stop()
	if w.observer != nil {
		w.observer.Close()
	}
	if w.pooler != nil {
		w.pooler.Stop()
	}
	if primary := w.primary.Load(); primary != nil {
		_ = primary.crash() // Its files are about to go.
	}
	w.disk.remove()
}

// keepEvidence saves what would go with the processes and the disk: the stacks of the former, and a dump.
func (w *world) keepEvidence(ctx context.Context) {
	for i := range w.nodes {
		if process := w.nodes[i].process; process != nil && process.Process.Signal(syscall.SIGQUIT) == nil {
			<-process.Exited()
		}
	}
	if w.observer != nil {
		_ = testenv.Dump(ctx, w.database.URL, filepath.Join(w.dir, "database.dump")) // The server may be down.
	}
}

// launch starts a process again and again, as a service manager would, while another fault keeps it from its database.
func (w *world) launch(ctx context.Context, n *node) error {
	return await(ctx, "serve to start", func() error {
		if n.process != nil && n.checkAlive() != nil {
			n.kill()
		}
		if n.process == nil {
			process, err := testenv.StartProcess(exec.CommandContext(ctx, w.binary, "serve", "--listen", "127.0.0.1:0", "--database-url", n.url, "--data-dir", w.dir))
			if err != nil {
				return err
			}
			n.process = process
		}
		if output := n.process.Output(); !strings.Contains(output, "The console is at") {
			return errors.New(output)
		}
		return nil
	})
}

func (n *node) checkAlive() error {
	select {
	case <-n.process.Exited():
		output := n.process.Output()
		return fmt.Errorf("a process ended by itself:\n%s", output[max(0, len(output)-4000):])
	default:
		return nil
	}
}

func (n *node) kill() {
	if n.process != nil {
		n.process.Kill()
		n.log.WriteString(n.process.Output())
		n.process = nil
	}
}

// tidemark runs a command, and returns what it printed.
func (w *world) tidemark(ctx context.Context, input, line string) (string, error) {
	command := exec.CommandContext(ctx, w.binary, append(strings.Fields(line), "--database-url", w.database.URL, "--data-dir", w.dir)...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("tidemark %s: %w\n%s", line, err, output)
	}
	return string(output), err
}

// configure applies a directory with thread counts, batch sizes, orders and idempotence drawn at random.
func (w *world) configure(ctx context.Context, random *rand.Rand, parameters string) error {
	var brokers []string
	for _, way := range w.toBrokers {
		brokers = append(brokers, strconv.Quote(way.address()))
	}
	order := func() string { return []string{"key", "key", "partition"}[random.IntN(3)] }
	file := fmt.Sprintf(directoryFile, w.service.server.URL+alertsPath, strings.Join(brokers, ", "), fmt.Sprint(parameters, "max.poll.records: ", w.batchSizes[random.IntN(len(w.batchSizes))]),
		w.toService.address(), []int{0, 10, 200}[random.IntN(3)], 1+random.IntN(3), 2+random.IntN(3), order(), random.IntN(2) == 0, order())
	_, err := w.tidemark(ctx, strings.Replace(file, ", batch: 0}", "}", 1), "apply -f -")
	return err
}

func withConnection(ctx context.Context, url string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

// withDatabase connects afresh each time, since faults break connections.
func (w *world) withDatabase(ctx context.Context, use func(*pgx.Conn) error) error {
	return withConnection(ctx, w.database.URL, use)
}

func (w *world) exec(ctx context.Context, sql string) error {
	return w.withDatabase(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
}

// awaitTrue waits until a query selects true.
func (w *world) awaitTrue(ctx context.Context, what, sql string, args ...any) error {
	return await(ctx, what, func() error { return isTrue(w.observer.QueryRow(ctx, sql, args...)) })
}

func isTrue(row pgx.Row) error {
	var holds *bool
	if err := row.Scan(&holds); err != nil || holds != nil && *holds {
		return err
	}
	return errors.New("it has not happened")
}

// patience outlasts any honest recovery, even on a busy machine.
const patience = 3 * time.Minute

// await fails if check still fails when patience has run out.
func await(ctx context.Context, what string, check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if err := check(); err == nil {
			return nil
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}
