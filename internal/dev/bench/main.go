// Command bench measures Tidemark on Apache Kafka and PostgreSQL, beside Flink SQL and Debezium. docs/performance.md describes the method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/dev/testenv"
	"tidemark/internal/embedded"
)

// bench is the servers that every workload is given.
type bench struct {
	messages, rounds int
	only             *regexp.Regexp
	soakFor          time.Duration
	// binary is the build that is measured, and beside is another one to compare it with, or empty.
	binary, beside string
	// profiles is the directory for profiles, or empty.
	profiles string

	workload string
	// memoryLimit is how many bytes Tidemark's process may map for its data, or zero.
	memoryLimit int

	dir      string
	postgres *embedded.Postgres
	admin    *pgx.Conn
	kafka    *testenv.ApacheKafka
	current  database
	filled   map[ordersTopic]orders
}

var serverSettings = []string{"shared_buffers=1GB", "max_wal_size=8GB", "checkpoint_timeout=30min"}

type workload struct {
	name string
	run  func(*bench, context.Context) error
	// rounds is how often it is measured, unless -rounds says otherwise. Long workloads have one, and noisy ones more than three.
	rounds int
}

var workloads = []workload{
	{"orders", (*bench).compareOrders, 3},
	{"updates", (*bench).compareUpdates, 3},
	{"hot", (*bench).compareHot, 3},
	{"changes", (*bench).compareChanges, 3},
	{"debezium", (*bench).compareDebezium, 3},
	{"untidy", (*bench).compareUntidy, 3},
	{"memory", (*bench).compareMemory, 1},
	{"invoices", (*bench).compareInvoices, 3},
	{"lanes", (*bench).compareThreads, 1},
	{"viewer", (*bench).timeViewer, 3},
	{"latency", (*bench).timeLatency, 1},
	{"light", (*bench).timeLightTraffic, 1},
	{"idle", (*bench).timeIdling, 1},
	{"scale", (*bench).compareScales, 1},
	{"pages", (*bench).timePages, 3},
	{"overview", (*bench).timeOverview, 15},
	{"sending", (*bench).compareSending, 3},
	{"commits", (*bench).compareCommits, 3},
	{"sending-latency", (*bench).timeSendingLatency, 1},
	// Runs only when it is named.
	{"soak", (*bench).soak, 1},
}

func main() {
	b := &bench{only: regexp.MustCompile(""), filled: map[ordersTopic]orders{}}
	flag.IntVar(&b.messages, "messages", 1_000_000, "orders in a topic; the other workloads scale with it")
	flag.IntVar(&b.rounds, "rounds", 0, "runs of each contender, in place of each workload's own number")
	flag.Func("only", "run only the contenders whose names match this `expression`", func(text string) (err error) {
		b.only, err = regexp.Compile("(?i)" + text)
		return err
	})
	var names []string
	for _, w := range workloads[:len(workloads)-1] {
		names = append(names, w.name)
	}
	chosen := flag.String("workload", strings.Join(names, ","), "the workloads to run; there is also soak")
	flag.DurationVar(&b.soakFor, "soak", 30*time.Minute, "how long the soak lasts")
	flag.StringVar(&b.beside, "beside", "", "another tidemark `binary`, such as the last release, to run beside this one on orders, steady traffic and the viewer")
	flag.StringVar(&b.profiles, "profile", "", "a `directory` in which perf records each run")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, strings.Split(*chosen, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, names []string) (err error) {
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(names, w.name) })
	if len(chosen) != len(names) || b.messages < 1000 || b.rounds < 0 || b.soakFor < time.Minute {
		return errors.New("a workload is unknown, or a count is too small; see -help")
	}
	if b.dir, err = os.MkdirTemp("", "tidemark-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.build(ctx); err != nil {
		return err
	}
	b.postgres, err = embedded.Start(ctx, embedded.Options{
		Dir: b.dir, Binaries: os.Getenv("TIDEMARK_POSTGRES_BIN"), Database: "bench", Announce: func(message string) { fmt.Println(message) },
		Settings: serverSettings,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.postgres.Stop()) }()
	if b.admin, err = pgx.Connect(ctx, b.postgres.URL); err != nil {
		return err
	}
	defer b.admin.Close(ctx)
	if b.kafka, err = testenv.StartApacheKafka(ctx, b.dir); err != nil {
		return err
	}
	defer b.kafka.Stop()
	fmt.Printf("Apache Kafka %s, PostgreSQL %s, %d cores. Figures are medians, with their range.\n",
		testenv.KafkaVersion, b.admin.PgConn().ParameterStatus("server_version"), runtime.NumCPU())
	askedRounds := b.rounds
	for _, w := range chosen {
		b.workload = w.name
		b.rounds = cmp.Or(askedRounds, w.rounds)
		began := time.Now()
		if err := w.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Printf("(%s took %v; rounds: %d)\n", w.name, time.Since(began).Round(time.Second), b.rounds)
	}
	return nil
}
