//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/model"
)

// fault breaks something, and returns once it is put right.
type fault struct {
	name   string
	inject func(w *world, ctx context.Context, random *rand.Rand) error
}

// track is faults that come one after another.
type track struct {
	// mostInARow is how many may come before the exchange is given time to recover. It is one for faults that
	// need their servers whole when they begin.
	mostInARow int
	faults     []fault
}

// tracks run side by side, so that faults overlap.
// Commands share a track with restores and failovers, which would otherwise take back half of what a command did.
var tracks = []track{
	{1, []fault{
		{"postgres-crash", (*world).crashPostgres}, {"pooler-kill", (*world).killPooler}, {"disk-full", (*world).fillDisk},
		{"restore", (*world).restoreBackup}, {"failover-sync", (*world).failOverSynchronously}, {"failover-async", (*world).failOverAsynchronously},
		{"edit", (*world).editDirectory}, {"block", (*world).blockConsumer}, {"reset-race", (*world).raceReset}, {"receipt-loss", (*world).loseReceipt},
	}},
	{3, []fault{{"kill", onNode((*world).killNode)}, {"freeze", onNode((*world).freezeNode)}, {"restart", onNode((*world).restartNode)}}},
	{3, append(networkFaults("database", toDatabase), fault{"commit-cut", (*world).cutCommits}, fault{"stall", (*world).stallWire})},
	{3, networkFaults("kafka", toKafka)},
	{3, networkFaults("module", toModule)},
	{1, append(networkFaults("replication", amongBrokers), fault{"broker-kill", (*world).killBroker}, fault{"leader-change", (*world).moveLeaders})},
}

const (
	sessionTimeout = 3 * time.Second
	quickEviction  = "session.timeout.ms: 3000, heartbeat.interval.ms: 300, max.poll.interval.ms: 6000, socket.timeout.ms: 4000, "
)

func pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}

// onNode gives a fault a process that no other fault signals meanwhile.
func onNode(inject func(*world, context.Context, *rand.Rand, *node) error) func(*world, context.Context, *rand.Rand) error {
	return func(w *world, ctx context.Context, random *rand.Rand) error {
		n := &w.nodes[random.IntN(len(w.nodes))]
		n.mu.Lock()
		defer n.mu.Unlock()
		if err := n.checkAlive(); err != nil {
			return err
		}
		return inject(w, ctx, random, n)
	}
}

func (w *world) killNode(ctx context.Context, random *rand.Rand, n *node) error {
	n.kill()
	pause(random, time.Second)
	return w.launch(ctx, n)
}

// absence outlasts the group's patience, and one time in three also the worker's lease.
func absence(random *rand.Rand) time.Duration {
	if random.IntN(3) == 0 {
		return model.WorkerLease + 2*time.Second
	}
	return sessionTimeout + 3*time.Second
}

func (w *world) freezeNode(_ context.Context, random *rand.Rand, n *node) error {
	process := n.process.Process
	err := process.Signal(syscall.SIGSTOP)
	time.Sleep(absence(random))
	return errors.Join(err, process.Signal(syscall.SIGCONT))
}

func (w *world) restartNode(ctx context.Context, _ *rand.Rand, n *node) error {
	if err := n.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-n.process.Exited():
	case <-time.After(patience):
		return errors.New("serve does not stop")
	}
	if !n.process.ProcessState.Success() {
		return fmt.Errorf("serve did not stop cleanly: %v", n.process.ProcessState)
	}
	n.kill()
	return w.launch(ctx, n)
}

func (w *world) editDirectory(ctx context.Context, random *rand.Rand) error {
	return w.insist(ctx, func() error { return w.configure(ctx, random, quickEviction) })
}

// insist repeats a command that gave way to a lock, as its user would.
func (w *world) insist(ctx context.Context, command func() error) error {
	return await(ctx, "a command to succeed", command)
}

func (w *world) command(ctx context.Context, line string) error {
	return w.insist(ctx, func() error {
		_, err := w.tidemark(ctx, "", line)
		return err
	})
}

func (w *world) blockConsumer(ctx context.Context, random *rand.Rand) error {
	stage := []string{"first --reading", "second --reading", "first --processing", "keyed --processing", "out --sending"}[random.IntN(5)]
	if err := w.command(ctx, "block "+stage); err != nil {
		return err
	}
	time.Sleep(time.Second)
	return w.command(ctx, "unblock "+stage)
}

// raceReset lets a rewind and a start collide. The rewind must be either refused or obeyed, and the journal says which.
func (w *world) raceReset(ctx context.Context, random *rand.Rand) error {
	if err := w.command(ctx, "stop bus"); err != nil {
		return err
	}
	shift := 1 + random.IntN(300)
	var race errgroup.Group
	race.Go(func() error {
		_, _ = w.tidemark(ctx, "", fmt.Sprint("reset bus --all-topics --execute --shift-by -", shift))
		return nil
	})
	pause(random, 300*time.Millisecond)
	// On a busy machine the start always wins, so in half of the cases it waits, and the rewind is sure to be tested.
	if random.IntN(2) == 0 {
		_ = race.Wait() // It returns no error.
	}
	return errors.Join(w.command(ctx, "start bus"), race.Wait())
}
