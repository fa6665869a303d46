package sender

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/capture"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

const (
	// standbyInterval is how often a worker looks again at a producer that is another's, blocked or halted.
	standbyInterval = time.Second
	triggerInterval = 10 * time.Second
	// quietFailures is how many sessions in a row may fail before anyone is told. A leader's move costs one or two.
	quietFailures = 1
)

// Config is what a Sender works with.
type Config struct {
	DB         *store.DB
	Keyring    secret.Keyring
	Membership store.RunMembership
	Directory  func() *model.Directory
	Threads    *stage.Threads
	Problems   *stage.Problems
	// Patience is zero in a continuous run. Otherwise the run ends once what was queued at its start is sent, or fails
	// when nothing has moved for this long.
	Patience time.Duration
}

// Sender serves one run of one producer.
type Sender struct {
	config   Config
	edited   stage.Signal
	activity *stage.Activity

	// The rest outlasts a session. failures counts those that have failed since one last worked.
	failures int
	// lastWanted is the number at which a bounded run ends, once hasEnd is set.
	lastWanted int64
	hasEnd     bool
	// waveBytes has a limit for each topic that has refused a batch as too large.
	waveBytes map[string]int
	// longerTimeout replaces the usual time-out of transactions in new sessions, until the batch that needed it is sent.
	longerTimeout time.Duration
}

// New returns a sender that does nothing until Run.
func New(config Config) *Sender {
	return &Sender{config: config, edited: stage.NewSignal(), activity: stage.NewActivity(), waveBytes: map[string]int{}}
}

// DirectoryChanged makes the sender look at its producer again. It does not block.
func (s *Sender) DirectoryChanged() { s.edited.Raise() }

// setup is what a session depends on in the directory.
type setup struct {
	producer   model.Producer
	cluster    model.Cluster
	dispatcher model.DispatcherID
}

func (s *Sender) setup() (_ setup, exists bool) {
	directory := s.config.Directory()
	producer := directory.ProducerByID(s.config.Membership.Bus)
	if producer == nil {
		return setup{}, false
	}
	return setup{producer: *producer, cluster: *directory.Cluster(producer.Cluster), dispatcher: directory.Dispatcher(producer.Dispatcher).ID}, true
}

func (s *Sender) isOutdated(known setup) bool {
	now, _ := s.setup()
	return !reflect.DeepEqual(now, known)
}

// How a session can end without having failed.
var (
	errCaughtUp = errors.New("the run has sent all that it was to send")
	errStandBy  = errors.New("another worker has the producer")
	errRestart  = errors.New("the session must begin again")
)

// haltedError ends a session that must wait for a person.
type haltedError struct{ model.Halt }

func (e haltedError) Error() string { return e.Phrase().String() }

// Run sends until intake ends. A bounded run returns sooner, with its outcome and the reason for that.
func (s *Sender) Run(life stage.Lifetime) (model.Outcome, model.Phrase) {
	watching, stopWatching := context.WithCancel(life.Intake)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watchTriggers(watching) })
	defer watcher.Wait()
	defer stopWatching()

	isBounded := s.config.Patience > 0
	for !life.Stopping() {
		current, exists := s.setup()
		wait := standbyInterval
		err := errStandBy
		if exists && current.producer.Blocked && isBounded {
			return model.OutcomeCompleted, model.Say("left out: %v", model.Say("producer %v has sending blocked", current.producer.Name))
		}
		if exists && !current.producer.Blocked {
			err = (&session{Sender: s, setup: current, life: life}).run()
		}
		halted, isHalted := errors.AsType[haltedError](err)
		switch {
		case errors.Is(err, errCaughtUp):
			return model.OutcomeCompleted, model.Phrase{}
		case err == nil, errors.Is(err, errRestart), life.Stopping():
			wait = 0
		case errors.Is(err, errStandBy), errors.Is(err, store.ErrClaimLost):
			s.noteWorking()
		case isHalted && isBounded:
			return model.OutcomeFailed, halted.Phrase()
		case isHalted:
			s.noteWorking() // The halt is shown from the database, also while no worker runs.
		case isBounded && s.activity.Idle() > s.config.Patience:
			return model.OutcomeFailed, model.Say("nothing moved for %v: %v", s.config.Patience, stage.CauseOf(err))
		default:
			if s.failures >= quietFailures {
				s.config.Problems.Set(stage.ProblemKey{Concern: stage.ConcernSending}, model.Problem{Producer: current.producer.Name, Cause: stage.CauseOf(err)})
			}
			wait = stage.Backoff(s.failures)
			s.failures++
		}
		s.sleep(life.Intake, wait)
	}
	return "", model.Phrase{}
}

// sleep ends early if the directory changes.
func (s *Sender) sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-s.edited:
	case <-time.After(d):
	}
}

func (s *Sender) noteWorking() {
	s.failures = 0
	s.config.Problems.Clear(stage.ProblemKey{Concern: stage.ConcernSending})
}

// watchTriggers reports the tables whose changes would be missed.
func (s *Sender) watchTriggers(ctx context.Context) {
	for {
		current, _ := s.setup()
		for _, p := range current.producer.Tables() {
			var cause model.Phrase
			err := s.config.DB.WorkTx(ctx, func(tx pgx.Tx) (err error) {
				cause, err = capture.Check(ctx, tx, current.producer.ID, p)
				return err
			})
			key := stage.ProblemKey{Concern: stage.ConcernTriggers, TopicPartition: model.TopicPartition{Topic: p.Topic}}
			switch {
			case err != nil: // The session reports a database that is down.
			case cause.IsZero():
				s.config.Problems.Clear(key)
			default:
				s.config.Problems.Set(key, model.Problem{Producer: current.producer.Name, Cause: cause})
			}
		}
		s.config.Problems.Forget(func(key stage.ProblemKey) bool {
			return key.Topic != "" && current.producer.Publication(key.Topic) == nil
		})
		if !stage.Sleep(ctx, triggerInterval) {
			return
		}
	}
}
