package exchange

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/control"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	superviseInterval = time.Second
	superviseTimeout  = model.WorkerLease / 2
	limitInterval     = 3 * time.Second
)

// Supervisor keeps one process's jobs in line with what the database asks for. Call either Serve or RunOnce, once.
type Supervisor struct {
	db       *store.DB
	launcher Launcher
	log      *slog.Logger
	worker   model.Worker

	directory atomic.Pointer[model.Directory]
	// installation is the one that the directory was read from, or nil while the database is paused.
	installation atomic.Pointer[model.InstallationID]
	// leasedAt is when the lease was last renewed.
	leasedAt atomic.Pointer[time.Time]
	threads  stage.Threads
	wake     stage.Signal

	// The rest belongs to the goroutine that called Serve or RunOnce.
	jobs        map[model.BusID]*runningJob
	lastFailure string
	// sweptAt is when the transactions of dead workers were last looked for.
	sweptAt time.Time
	// connections is how many the threads may share, as it was worked out at limitedAt.
	connections int
	limitedAt   time.Time
	// single is nil in a process that serves.
	single *singleRun
}

// singleRun is the run of a process that does only one. A reset may cut it short, and hand it a new run to go on with.
type singleRun struct {
	bus     model.BusID
	began   func(model.RunID)
	running *runningJob
	// awaitedAt is when the database last said that the run will be opened again.
	awaitedAt time.Time
	// over is set once the process has decided to leave.
	over bool
}

// NewSupervisor prepares a supervisor; it starts nothing.
func NewSupervisor(db *store.DB, launcher Launcher, log *slog.Logger) *Supervisor {
	host, _ := os.Hostname() // The name is only shown.
	s := &Supervisor{
		db: db.Supervising(), launcher: launcher, log: log,
		worker: model.Worker{Host: host, PID: os.Getpid()},
		wake:   stage.NewSignal(), jobs: map[model.BusID]*runningJob{},
	}
	rand.Read(s.worker.ID[:])
	db.Sign(s.worker.ID)
	return s
}

// Serve runs every started bus until ctx ends, then lets the jobs finish what they have in hand.
func (s *Supervisor) Serve(ctx context.Context) {
	s.worker.Serves = true
	s.supervise(ctx, func() bool { return ctx.Err() != nil && s.allDone() })
}

// RunOnce does one run of a bus in this process, and calls began once the run is open. If a reset interrupts the
// run, it goes on afterwards in a new one, and calls began again.
func (s *Supervisor) RunOnce(ctx context.Context, bus model.BusID, author string, began func(model.RunID)) (control.Result, error) {
	installation, err := store.LoadInstallation(ctx, s.db)
	if err != nil {
		return control.Result{}, err
	}
	if installation.IsPaused() {
		return control.Result{}, errPaused
	}
	if _, err := s.reloadDirectory(ctx, installation.ID); err != nil {
		return control.Result{}, err
	}
	membership, err := control.JoinAlone(ctx, s.db, bus, s.worker, author, func() {
		s.log.Info("another process has a run open but has gone silent; waiting for its lease to end")
	})
	if err != nil {
		return control.Result{}, err
	}
	s.leasedAt.Store(new(time.Now()))
	began(membership.Run)
	single := &singleRun{bus: bus, began: began, running: s.launch(ctx, membership, model.RunOnce)}
	s.single = single
	s.supervise(ctx, func() bool {
		awaiting := ctx.Err() == nil && time.Since(single.awaitedAt) < model.WorkerLease
		single.over = single.running.isDone() && !awaiting
		return single.over
	})
	return single.running.result, nil
}

// followPause keeps a process whose single run a reset has cut short waiting, and starts the run that it is given next.
func (s *Supervisor) followPause(intake context.Context, state store.BusState) {
	single := s.single
	givenNewRun := state.Run != single.running.assignment.Membership.Run && slices.Contains(state.Workers, s.worker.ID)
	if givenNewRun && !single.over && s.jobs[state.Bus] == nil {
		single.began(state.Run)
		single.running = s.launch(intake, store.RunMembership{Bus: state.Bus, Run: state.Run, Worker: s.worker.ID}, model.RunOnce)
		givenNewRun = false
	}
	single.awaitedAt = time.Time{}
	if givenNewRun || control.AwaitsResuming(state, s.worker.ID) {
		single.awaitedAt = time.Now()
	}
}

// supervise reconciles every second, and whenever it is woken, until finished. Jobs that it starts last until ctx ends.
func (s *Supervisor) supervise(ctx context.Context, finished func() bool) {
	// The supervisor outlives ctx, because the lease must be kept while the jobs finish.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	listener.Go(func() { s.listen(lasting) })
	defer listener.Wait()
	defer cancel()
	defer context.AfterFunc(ctx, s.wake.Raise)()

	ticker := time.NewTicker(superviseInterval)
	defer ticker.Stop()
	for {
		// Looking first gives the jobs that have ended one more turn, in which their runs are left.
		last := finished()
		s.logFailure(s.reconcile(lasting, ctx))
		if last {
			break
		}
		select {
		case <-ticker.C:
		case <-s.wake:
		}
	}
	leaving, cancelLeaving := context.WithTimeout(lasting, time.Second)
	defer cancelLeaving()
	s.logFailure(store.DeleteWorker(leaving, s.db, s.worker.ID))
}

// listen wakes the supervisor as soon as someone changes anything. Without it, changes wait for the next second.
func (s *Supervisor) listen(ctx context.Context) {
	for ctx.Err() == nil {
		err := s.db.Listen(ctx, s.wake.Raise)
		s.log.Debug("not listening for changes; polling only", "error", err)
		stage.Sleep(ctx, 5*time.Second)
	}
}

// reconcile brings the process in line with the database, and returns the first failure.
// A failure on one bus, or of writes alone, does not keep it from the rest.
func (s *Supervisor) reconcile(ctx, intake context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, superviseTimeout)
	defer cancel()
	heartbeatErr := s.heartbeat(ctx)
	leased := heartbeatErr == nil
	if leased {
		s.leasedAt.Store(new(time.Now()))
	}

	installation, err := store.LoadInstallation(ctx, s.db)
	if err != nil {
		return err
	}
	states, err := store.BusStates(ctx, s.db)
	if err != nil {
		return err
	}
	if installation.IsPaused() {
		return cmp.Or(heartbeatErr, s.standStill(ctx, installation, states, leased))
	}
	settings, err := s.reloadDirectory(ctx, installation.ID)
	if err != nil {
		return err
	}
	failures := []error{heartbeatErr}
	if leased {
		failures = append(failures, s.limitConnections(ctx))
	}
	for _, state := range states {
		failures = append(failures, control.EndLapsedPause(ctx, s.db, state))
		if s.single != nil && s.single.bus == state.Bus {
			s.followPause(intake, state)
		}
		if running := s.jobs[state.Bus]; running != nil {
			failures = append(failures, s.tend(ctx, running, state, leased))
		} else if leased && s.worker.Serves && intake.Err() == nil {
			failures = append(failures, s.join(ctx, intake, state))
		}
	}
	if leased && time.Since(s.sweptAt) > model.WorkerLease/5 {
		s.sweptAt = time.Now()
		failures = append(failures, s.db.EndOrphanedTransactions(ctx))
	}
	failures = append(failures, s.launcher.Poll(ctx, settings))
	return cmp.Or(failures...)
}

var errPaused = model.Refuse(model.Conflict, "the database has moved or is a copy, and waits for tidemark adopt")

// standStill is reconcile while the database may be a copy. It joins no run, and keeps the directory, which may be another
// installation's, from the jobs.
func (s *Supervisor) standStill(ctx context.Context, installation model.Installation, states []store.BusState, leased bool) error {
	if installation.MustStopWork() {
		s.installation.Store(nil)
		for _, running := range s.jobs {
			running.finish(control.Result{Outcome: model.OutcomeInterrupted, Reason: model.PhraseOf(errPaused)})
		}
	}
	var failures []error
	for _, state := range states {
		if running := s.jobs[state.Bus]; running != nil {
			failures = append(failures, s.tend(ctx, running, state, leased))
		}
	}
	return cmp.Or(failures...)
}

// isLeased reports whether the process has reached its database within a lease. Any goroutine may call it.
func (s *Supervisor) isLeased() bool {
	at := s.leasedAt.Load()
	return at != nil && time.Since(*at) < model.WorkerLease
}

// AtWork returns the directory, and the badge of this process's group members. The directory is nil while the database is
// paused or out of reach. Any goroutine may call it.
func (s *Supervisor) AtWork() (*model.Directory, kafka.Badge) {
	installation := s.installation.Load()
	if installation == nil || !s.isLeased() {
		return nil, kafka.Badge{}
	}
	return s.directory.Load(), kafka.Badge{Installation: *installation, Worker: s.worker.ID}
}

func (s *Supervisor) heartbeat(ctx context.Context) error {
	worker := s.worker
	worker.Busy = s.threads.Report()
	return s.db.Tx(ctx, func(tx pgx.Tx) error {
		if err := store.Heartbeat(ctx, tx, worker); err != nil {
			return err
		}
		return store.DeleteDeadWorkers(ctx, tx)
	})
}

// limitConnections keeps the threads within this process's share of the server's connections. If there are more
// threads than that, it says so in the log and, through the next heartbeat, in the console.
func (s *Supervisor) limitConnections(ctx context.Context) error {
	if time.Since(s.limitedAt) > limitInterval {
		connections, err := s.db.LimitThreadConnections(ctx)
		if err != nil {
			return err
		}
		s.connections = connections
		s.limitedAt = time.Now()
	}
	dispatchers := s.directory.Load().Dispatchers
	s.threads.ShareConnections(dispatchers, s.connections)
	threads := 0
	for _, dispatcher := range dispatchers {
		threads += dispatcher.TransportThreads + dispatcher.ProcessingThreads
	}
	if threads <= s.connections {
		s.worker.ConnectionLimit = 0
		return nil
	}
	if s.worker.ConnectionLimit == 0 {
		s.log.Warn("threads are limited by database connections, and wait their turn; lower the thread counts, or raise max_connections, the connection limit or pool_max_conns",
			"threads", threads, "connections", s.connections)
	}
	s.worker.ConnectionLimit = s.connections
	return nil
}

// reloadDirectory reads the settings, and the directory too if they say that it has changed.
func (s *Supervisor) reloadDirectory(ctx context.Context, installation model.InstallationID) (model.Settings, error) {
	settings, err := store.LoadSettings(ctx, s.db)
	if err != nil {
		return settings, err
	}
	if known := s.directory.Load(); known != nil && known.Revision == settings.DirectoryRevision {
		s.installation.Store(&installation)
		return settings, nil
	}
	directory, err := s.db.Directory(ctx)
	if err != nil {
		return settings, err
	}
	s.directory.Store(directory)
	s.installation.Store(&installation)
	s.threads.Resize(directory.Dispatchers)
	for _, running := range s.jobs {
		running.job.DirectoryChanged()
	}
	return settings, nil
}

// join starts a job for a bus that has a run to join, or is due for one.
func (s *Supervisor) join(ctx, intake context.Context, state store.BusState) error {
	// A bus that is newer than the directory waits a turn, since only that says which kind of job it needs.
	if !control.NeedsWorker(state) || s.directory.Load().AnyBus(state.Bus) == nil {
		return nil
	}
	membership, kind, err := control.Join(ctx, s.db, state.Bus, s.worker.ID)
	if err != nil || membership.Run == 0 {
		return err
	}
	running := s.launch(intake, membership, kind)
	running.assignment.Log.Info("joined a run", "run", membership.Run, "kind", kind)
	return nil
}

func (s *Supervisor) launch(intake context.Context, membership store.RunMembership, kind model.RunKind) *runningJob {
	log := s.log
	if bus := s.directory.Load().AnyBus(membership.Bus); bus != nil {
		log = log.With("bus", bus.Name)
	}
	assignment := Assignment{
		Membership: membership, Kind: kind, Log: log, Installation: *s.installation.Load(), IsLeased: s.isLeased,
		Directory: s.directory.Load, Threads: &s.threads, Problems: stage.NewProblems(log),
	}
	running := startJob(intake, assignment, s.launcher.NewJob(assignment), s.wake.Raise)
	s.jobs[membership.Bus] = running
	return running
}

// tend stops a job whose run should end, publishes its problems, and leaves the run once the job is done.
func (s *Supervisor) tend(ctx context.Context, running *runningJob, state store.BusState, leased bool) error {
	membership := running.assignment.Membership
	switch sameRun := state.Run == membership.Run; {
	case sameRun && (state.Stopping || control.Outdated(state)):
		running.finish(control.Result{Outcome: model.OutcomeStopped})
	case !sameRun, leased && !slices.Contains(state.Workers, s.worker.ID):
		running.finish(control.WorkerLost())
	}

	// Looking first makes sure that a job's last problems are published before its run is left.
	done := running.isDone()
	err := running.assignment.Problems.Publish(ctx, s.db, membership)
	if !done {
		return err
	}
	if err := control.Leave(ctx, s.db, membership, running.result); err != nil {
		return err
	}
	delete(s.jobs, state.Bus)
	if s.worker.Serves {
		running.assignment.Log.Info("left a run", "run", membership.Run, "outcome", running.result.Outcome, "reason", running.result.Reason.String())
	}
	s.wake.Raise()
	return nil
}

func (s *Supervisor) allDone() bool {
	for _, running := range s.jobs {
		if !running.isDone() {
			return false
		}
	}
	return true
}

// logFailure logs a failure once, however often it repeats.
func (s *Supervisor) logFailure(err error) {
	var failure string
	if err != nil {
		failure = store.Describe(err)
	}
	if failure != "" && failure != s.lastFailure {
		s.log.Warn("the worker cannot use the database, and keeps trying", "error", failure)
	}
	s.lastFailure = failure
}
