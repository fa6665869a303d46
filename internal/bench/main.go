// Command bench loads the orders workload from Apache Kafka into PostgreSQL with Tidemark and with Flink SQL,
// in turn, and compares them. It then compares thread counts on a slow handler.
// docs/performance.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/embedded"
	"tidemark/internal/testenv"
)

// bench is the servers and the workload that every contender is given.
type bench struct {
	dir      string
	postgres *embedded.Postgres
	kafka    *testenv.ApacheKafka
	orders   orders
}

// contender loads the topic into the database's orders table.
type contender struct {
	name string
	load func(ctx context.Context, b *bench, database testenv.Database, conn *pgx.Conn) (measurement, error)
}

type measurement struct {
	took   time.Duration
	peakMB float64
}

func main() {
	messages := flag.Int("messages", 1_000_000, "messages in the topic")
	rounds := flag.Int("rounds", 3, "runs of each contender")
	only := flag.String("only", "", "run only this contender: Tidemark or Flink")
	workload := flag.String("workload", "", "run only this workload: orders or lanes")
	flag.Parse()
	contenders := slices.DeleteFunc([]contender{{"Flink", loadWithFlink}, {"Tidemark", loadWithTidemark}},
		func(c contender) bool { return *only != "" && !strings.EqualFold(c.name, *only) })

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *workload, contenders, *messages, *rounds)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, workload string, contenders []contender, messages, rounds int) (err error) {
	if len(contenders) == 0 || messages < 1 || rounds < 1 || !slices.Contains([]string{"", "orders", "lanes"}, workload) {
		return errors.New("nothing to run; see -help")
	}
	b := &bench{}
	if b.dir, err = os.MkdirTemp("", "tidemark-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	b.postgres, err = embedded.Start(ctx, embedded.Options{
		Dir: b.dir, Binaries: os.Getenv("TIDEMARK_POSTGRES_BIN"), Database: "bench", Announce: func(message string) { fmt.Println(message) },
		Settings: []string{"shared_buffers=1GB", "max_wal_size=8GB", "checkpoint_timeout=30min"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.postgres.Stop()) }()
	if b.kafka, err = testenv.StartApacheKafka(ctx, b.dir, false); err != nil {
		return err
	}
	defer b.kafka.Stop()
	if workload != "lanes" {
		err = b.compareContenders(ctx, contenders, messages, rounds)
	}
	if workload != "orders" && err == nil {
		err = b.compareThreads(ctx)
	}
	return err
}

func (b *bench) compareContenders(ctx context.Context, contenders []contender, messages, rounds int) (err error) {
	if b.orders, err = produceOrders(ctx, b.kafka.Address, messages); err != nil {
		return err
	}
	fmt.Printf("orders: %d messages of %d bytes in %d partitions; Apache Kafka %s; %d cores\n",
		messages, b.orders.bytes/messages, partitions, testenv.KafkaVersion, runtime.NumCPU())

	results := make([][]measurement, len(contenders))
	for round := range rounds {
		for i, c := range contenders {
			measured, err := b.measure(ctx, c)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Printf("round %d: %-8s %5.1f s, %4.0f MB\n", round+1, c.name, measured.took.Seconds(), measured.peakMB)
			results[i] = append(results[i], measured)
		}
	}
	return report(contenders, results, messages)
}

// measure runs a contender on a new database, and checks what it wrote.
func (b *bench) measure(ctx context.Context, c contender) (measurement, error) {
	database, err := testenv.CreateDatabase(ctx, b.postgres.URL)
	if err != nil {
		return measurement{}, err
	}
	conn, err := pgx.Connect(ctx, database.URL)
	if err != nil {
		return measurement{}, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, createOrders); err != nil {
		return measurement{}, err
	}
	measured, err := c.load(ctx, b, database, conn)
	if err == nil {
		err = b.orders.verify(ctx, conn)
	}
	if err != nil {
		return measured, err
	}
	return measured, b.drop(ctx, database)
}

// drop leaves the next contender no dirty pages to write and no table to vacuum.
func (b *bench) drop(ctx context.Context, database testenv.Database) error {
	admin, err := pgx.Connect(ctx, b.postgres.URL)
	if err != nil {
		return err
	}
	defer admin.Close(ctx)
	if _, err := admin.Exec(ctx, `drop database `+database.Name+` with (force)`); err != nil {
		return err
	}
	_, err = admin.Exec(ctx, `checkpoint`)
	return err
}

func report(contenders []contender, results [][]measurement, messages int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\ncontender\tthousand a second, median (range)\ttimes %s\tpeak MB\n", contenders[0].name)
	var first float64
	for i, c := range contenders {
		var (
			rates []float64
			peak  float64
		)
		for _, measured := range results[i] {
			rates, peak = append(rates, float64(messages)/1000/measured.took.Seconds()), max(peak, measured.peakMB)
		}
		slices.Sort(rates)
		median := (rates[(len(rates)-1)/2] + rates[len(rates)/2]) / 2
		if i == 0 {
			first = median
		}
		fmt.Fprintf(table, "%s\t%.0f (%.0f to %.0f)\t%.2f\t%.0f\n", c.name, median, rates[0], rates[len(rates)-1], median/first, peak)
	}
	return table.Flush()
}
