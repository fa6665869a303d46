//go:build unix

// Command faults breaks real processes under steady traffic, then checks that no promise was broken.
// docs/guarantees.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// plan is what the command line asks for.
type plan struct {
	firstSeed, seeds                     uint64
	faults, messages, rate, parallel     int
	only                                 *regexp.Regexp
	withoutFence, withoutMarker, verbose bool
	largeBatches                         bool
}

// drawnBatchSizes are small by default, so that faults meet many transactions. Large ones move more messages.
func (p plan) drawnBatchSizes() []int {
	if p.largeBatches {
		return []int{1280, 2560, 5000}
	}
	return []int{20, 40, 80, 160, 320, 640, 1280, 2560}
}

func main() {
	takePrivateMounts()
	p := plan{only: regexp.MustCompile("")}
	flag.Uint64Var(&p.firstSeed, "seed", 1, "the first seed")
	flag.Uint64Var(&p.seeds, "seeds", 5, "how many seeds to run")
	flag.IntVar(&p.parallel, "parallel", 1, "how many seeds to run at once, each with servers of its own")
	flag.IntVar(&p.faults, "faults", 100, "the fewest faults for each seed; each kind comes at least once")
	flag.IntVar(&p.messages, "messages", 400_000, "the fewest committed messages for each seed, in both directions")
	flag.IntVar(&p.rate, "rate", 3000, "messages offered to Kafka each second, for each seed")
	flag.Func("only", "inject only the faults whose names match this `expression`", func(text string) (err error) {
		p.only, err = regexp.Compile(text)
		return err
	})
	flag.BoolVar(&p.largeBatches, "large-batches", false, "use batches of 1,280 to 5,000 messages, in place of 20 to 2,560")
	flag.BoolVar(&p.withoutFence, "without-fence", false, "take the fence out, which the checker should notice")
	flag.BoolVar(&p.withoutMarker, "without-marker", false, "make the sender ignore its marker, which the checker should notice")
	flag.BoolVar(&p.verbose, "v", false, "name each fault as it begins and ends")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := p.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func (p plan) run(ctx context.Context) error {
	if p.seeds == 0 || p.faults < 1 || p.parallel < 1 || p.rate < 100 {
		return errors.New("nothing to run; see -help")
	}
	dir, err := os.MkdirTemp("", "tidemark-faults-")
	if err != nil {
		return err
	}
	var flaws []flaw
	if p.withoutFence {
		flaws = append(flaws, noFence...)
	}
	if p.withoutMarker {
		flaws = append(flaws, noMarker)
	}
	binary, err := build(ctx, dir, flaws)
	if err != nil {
		return err
	}
	var (
		trials   errgroup.Group
		mu       sync.Mutex
		injected = map[string]int{}
		messages int
		failed   []uint64
	)
	trials.SetLimit(p.parallel)
	for seed := p.firstSeed; seed < p.firstSeed+p.seeds && ctx.Err() == nil; seed++ {
		trials.Go(func() error {
			w := &world{dir: filepath.Join(dir, fmt.Sprint(seed)), binary: binary, batchSizes: p.drawnBatchSizes(), traffic: traffic{perSecond: p.rate}, application: application{mayRepeat: map[string]int{}}}
			t := &trial{world: w, plan: p, seed: seed, injected: map[string]int{}}
			checked, err := t.judge(ctx)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				fmt.Printf("seed %d FAILED after %d faults: %v\nIts logs and data are in %s\n", seed, total(t.injected), err, t.dir)
				failed = append(failed, seed)
				return nil
			}
			messages += checked
			for name, count := range t.injected {
				injected[name] += count
			}
			return nil
		})
	}
	_ = trials.Wait() // A seed that fails does not stop the others.
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		kinds = append(kinds, fmt.Sprint(injected[name], " ", name))
	}
	if kinds != nil {
		fmt.Printf("In the seeds that passed, %d faults and %d messages broke no promise: %s\n", total(injected), messages, strings.Join(kinds, ", "))
	}
	if failed != nil {
		return fmt.Errorf("these seeds failed: %v", failed)
	}
	return errors.Join(ctx.Err(), os.RemoveAll(dir))
}

func total(injected map[string]int) (sum int) {
	for _, count := range injected {
		sum += count
	}
	return sum
}

// judge runs the trial, and returns how many messages it checked.
func (t *trial) judge(ctx context.Context) (int, error) {
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return 0, err
	}
	notes, err := os.Create(filepath.Join(t.dir, "faults.log"))
	if err != nil {
		return 0, err
	}
	defer notes.Close()
	t.notes = notes
	began := time.Now()
	h, v, err := t.run(ctx)
	if err != nil {
		return 0, err
	}
	sent := len(h.sent) + len(h.stockChanges)
	report := fmt.Sprintf("seed %d: %d faults, %d messages read and %d sent in %v; %v\n", t.seed, total(t.injected), len(h.log), sent, time.Since(began).Round(time.Second), v)
	report += fmt.Sprintf("  %d rows of rules, %d HTTP deliveries, %d partitions rewound; %d restores and asynchronous failovers left %d messages unsent\n",
		len(h.rows), len(h.requests), len(h.rewinds), len(h.losses), total(h.mayRepeat))
	if t.timesKill() {
		report += fmt.Sprintf("  with the default time-outs, both directions resumed %.1f s after a kill\n", t.resumed.Seconds())
	}
	if t.lostToElection != "" {
		report += "  " + t.lostToElection + "\n"
	}
	if t.injected["disk-full"] > 0 && !t.disk.isMounted {
		report += "  mounting is not permitted here, so a limit on the size of files stood in for the full disk\n"
	}
	fmt.Print(report)
	if v.examples != nil {
		return 0, errors.New("a promise was broken")
	}
	return len(h.log) + sent, os.RemoveAll(t.dir)
}
