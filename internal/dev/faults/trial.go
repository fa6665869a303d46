//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"
)

// trial is one seed's run.
type trial struct {
	*world
	plan
	seed uint64
	// notes lists the faults with their times.
	notes *os.File

	mu       sync.Mutex
	injected map[string]int
	resumed  time.Duration
	// lostToElection says what the unclean election lost, if there was one.
	lostToElection string
}

func (t *trial) random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(t.seed, stream)) }

// keepsInbox alternates, so that half the seeds check each inbox entry and half have retention at work.
func (t *trial) keepsInbox() bool { return t.seed%2 == 1 }

// timesKill is true for one seed of a run of several, which begins with the default time-outs.
func (t *trial) timesKill() bool { return t.seeds > 1 && t.seed == t.firstSeed }

// run returns what happened, and its verdict.
func (t *trial) run(ctx context.Context) (h history, v verdict, err error) {
	defer t.stop()
	if h, err = t.play(ctx); err == nil {
		v = h.check()
	}
	if ctx.Err() == nil && (err != nil || v.examples != nil) {
		t.keepEvidence(ctx)
	}
	return h, v, err
}

func (t *trial) play(ctx context.Context) (history, error) {
	if err := t.begin(ctx); err != nil {
		return history{}, err
	}
	lasting := ctx // What a fault starts again must outlive the writers.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	stop := make(chan struct{})
	var writers errgroup.Group
	writers.Go(func() error { return t.traffic.writePlainly(ctx, stop, t.random(1)) })
	writers.Go(func() error { return t.traffic.writeTransactions(ctx, stop, t.random(2)) })
	go t.slowTrafficWhileBehind(ctx)
	for writer := range appWriters {
		writers.Go(func() error { return t.sendSteadily(ctx, stop, t.random(uint64(100+writer)), writer) })
	}
	err := t.torment(ctx, lasting)
	close(stop)
	if err == nil {
		defer time.AfterFunc(2*patience, abandon).Stop() // A writer may be waiting for a partition that never comes back.
		err = writers.Wait()
	}
	abandon()
	if err != nil {
		return history{}, errors.Join(err, t.diagnosis(lasting))
	}
	h, err := t.heal(lasting)
	if err != nil {
		err = errors.Join(err, t.diagnosis(lasting))
	}
	return h, err
}

// slowTrafficWhileBehind bounds the unfinished work. With the smallest batches a busy machine cannot keep up with the
// full rate, and a wait that is meant to find a hang would then run out on a mere queue.
func (t *trial) slowTrafficWhileBehind(ctx context.Context) {
	const mostUnfinished = 60_000
	for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
		asking, cancel := context.WithTimeout(ctx, 5*time.Second)
		var written, finished int64
		ends, err := t.admin.ListEndOffsets(asking, readTopics...)
		ends.Each(func(end kadm.ListedOffset) { written += end.Offset })
		err = errors.Join(err, ends.Error(), t.observer.QueryRow(asking, `
			select (sum(position) - (select sum(backlog) from tidemark.partition_totals))::bigint
			from tidemark.current_positions where topic = any ($1)`, readTopics).Scan(&finished))
		cancel()
		// A fault may keep either server from answering.
		if err == nil {
			t.traffic.isSlowed.Store(written-finished > mostUnfinished)
		}
	}
}

func (t *trial) begin(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	parameters := quickEviction
	if t.timesKill() {
		parameters = ""
	}
	err := t.configure(ctx, t.random(3), parameters)
	for i := 0; err == nil && i < len(t.nodes); i++ {
		err = t.launch(ctx, &t.nodes[i])
	}
	if err != nil {
		return err
	}
	return errors.Join(t.command(ctx, "start bus"), t.command(ctx, "start out"))
}

func (t *trial) torment(ctx, lasting context.Context) error {
	if t.timesKill() {
		if err := t.timeResumption(lasting); err != nil {
			return err
		}
		if err := t.configure(ctx, t.random(4), quickEviction); err != nil {
			return err
		}
	}
	if err := t.awaitFlow(ctx); err != nil {
		return err
	}
	// The election comes alone, so that what it loses is known exactly.
	if t.only.MatchString(uncleanElection) {
		election := fault{uncleanElection, func(w *world, ctx context.Context, random *rand.Rand) (err error) {
			t.lostToElection, err = w.electUncleanly(ctx, random)
			return err
		}}
		if err := t.inject(ctx, lasting, t.random(5), election); err != nil {
			return err
		}
	}
	if !t.keepsInbox() {
		if err := t.insist(ctx, func() error { return t.exec(ctx, `update tidemark.settings set message_retention = '0'`) }); err != nil {
			return err
		}
	}
	nemeses, ctx := errgroup.WithContext(ctx)
	for i, track := range tracks {
		nemeses.Go(func() error { return t.injectAll(ctx, lasting, t.random(uint64(10+i)), track) })
	}
	return nemeses.Wait()
}

// isEnough reports whether the seed has had its faults and its messages.
func (t *trial) isEnough() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return total(t.injected) >= t.faults && t.traffic.committed.Load()+t.application.messages.Load() >= int64(t.messages)
}

// injectAll deals a track's faults like cards, so that each kind comes once before any comes twice.
func (t *trial) injectAll(ctx, lasting context.Context, random *rand.Rand, track track) error {
	kinds := slices.DeleteFunc(slices.Clone(track.faults), func(f fault) bool { return !t.only.MatchString(f.name) })
	for n := 0; len(kinds) > 0 && ctx.Err() == nil && (n < len(kinds) || !t.isEnough()); {
		var row []fault
		for range 1 + random.IntN(track.mostInARow) {
			if n%len(kinds) == 0 {
				random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
			}
			row = append(row, kinds[n%len(kinds)])
			n++
		}
		if err := t.inject(ctx, lasting, random, row...); err != nil {
			return err
		}
	}
	return nil
}

// inject causes faults in a row, and returns once the exchange has got over them with no help.
func (t *trial) inject(ctx, lasting context.Context, random *rand.Rand, row ...fault) error {
	for _, f := range row {
		pause(random, 500*time.Millisecond)
		began := time.Now()
		t.note("%s begins", f.name)
		if err := f.inject(t.world, lasting, random); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		t.note("%s took %.1f s", f.name, time.Since(began).Seconds())
		t.mu.Lock()
		t.injected[f.name]++
		t.mu.Unlock()
	}
	last, ended := row[len(row)-1].name, time.Now()
	if err := t.awaitFlow(ctx); err != nil {
		return fmt.Errorf("after %s: %w", last, err)
	}
	t.note("everything had moved %.1f s after %s", time.Since(ended).Seconds(), last)
	return nil
}

// note adds a line to the seed's list of faults.
func (t *trial) note(format string, args ...any) {
	line := fmt.Sprintf("%s seed %d: %s\n", time.Now().Format(time.TimeOnly), t.seed, fmt.Sprintf(format, args...))
	_, _ = t.notes.WriteString(line) // It only helps to explain a failure.
	if t.verbose {
		fmt.Print(line)
	}
}

// awaitFlow returns once every partition has been read and processed further, and a batch has been sent.
// Every track comes to wait here, so the faults stop if a process hangs.
func (t *trial) awaitFlow(ctx context.Context) error {
	const sql = `
		select p.topic || ':' || p.partition, c.set_at, totals.finished
		from tidemark.partitions p join tidemark.partition_totals totals using (id)
		join tidemark.current_positions c on (c.bus_id, c.topic, c.partition) = (p.bus_id, p.topic, p.partition) where p.topic = any($1)
		union all (select 'out', sent_at, number from tidemark.receipts where ` + isOut + ` order by number desc limit 1)`
	began := time.Now()
	still := map[string]bool{"out": true}
	for _, topic := range readTopics {
		for partition := range partitionCounts[topic] {
			still[fmt.Sprint(topic, ":", partition)] = true
		}
	}
	// A restore lowers the counts, so each is compared with the lowest that has been seen.
	lowest := map[string]int64{}
	return await(ctx, "everything to move again", func() error {
		var (
			name     string
			movedAt  time.Time
			finished int64
		)
		rows, _ := t.observer.Query(ctx, sql, readTopics) // The rows carry the error.
		_, err := pgx.ForEachRow(rows, []any{&name, &movedAt, &finished}, func() error {
			if before, isKnown := lowest[name]; !isKnown || finished < before {
				lowest[name] = finished
			}
			if movedAt.After(began) && finished > lowest[name] {
				delete(still, name)
			}
			return nil
		})
		if err == nil && len(still) > 0 {
			err = fmt.Errorf("these have not: %v", slices.Sorted(maps.Keys(still)))
		}
		return err
	})
}

// timeResumption kills a process while the consumers have their default time-outs.
func (t *trial) timeResumption(ctx context.Context) error {
	if err := t.awaitTrue(ctx, "every process to join", `select count(*) = $1 from tidemark.run_workers`, 2*len(t.nodes)); err != nil {
		return err
	}
	time.Sleep(3 * time.Second)
	if err := t.awaitFlow(ctx); err != nil {
		return err
	}
	n := &t.nodes[t.seed%uint64(len(t.nodes))]
	killed := time.Now()
	n.kill()
	time.Sleep(time.Second) // A COMMIT that was already sent may still land.
	if err := t.awaitFlow(ctx); err != nil {
		return err
	}
	t.resumed = time.Since(killed)
	return t.launch(ctx, n)
}

// diagnosis says where the exchange stands, for a trial that could not finish.
func (t *trial) diagnosis(ctx context.Context) error {
	positions, _ := t.tidemark(ctx, "", "positions bus") // What they print explains their own failure too.
	status, _ := t.tidemark(ctx, "", "status")
	journal, _ := t.tidemark(ctx, "", "journal --limit 15")
	return fmt.Errorf("%s%s%s", positions, status, journal)
}
