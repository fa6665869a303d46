package sender

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/exchange/stage"
	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// longestPause is how seldom an idle producer looks at its queue. The application does not notify, since that would
// make its commits take turns.
const longestPause = 80 * time.Millisecond

// session is the work under one claim, with one Kafka client. Any error ends it.
type session struct {
	*Sender
	setup
	life stage.Lifetime

	claim  store.SenderClaim
	writer *kafka.Writer
	linger time.Duration
	sealer sealer
	// transactionTimeout is the writer's.
	transactionTimeout time.Duration
	// hasBlockers is false when no message is set aside and unfinished, and a batch's keys need no look.
	hasBlockers bool
	// provenTopics have taken a message from this client.
	provenTopics map[string]bool
	// lastOffsets has the offset of the last message that is known to have been sent to each partition.
	lastOffsets map[model.TopicPartition]int64
}

// tx runs a transaction on one of the dispatcher's transport threads.
func (s *session) tx(fn func(context.Context, pgx.Tx) error) error {
	ctx := s.life.Work
	threads := &s.config.Threads.Of(s.dispatcher).Transport
	// Consumers take turns by their ids, and no consumer has this one.
	if !threads.Acquire(ctx, model.ConsumerID(-s.producer.ID)) {
		return ctx.Err()
	}
	defer threads.Release()
	return s.config.DB.TransportTx(ctx, func(tx pgx.Tx) error { return fn(ctx, tx) })
}

// fenced is tx for a transaction that only the producer's owner may make.
func (s *session) fenced(fn func(context.Context, pgx.Tx) error) error {
	return s.tx(func(ctx context.Context, tx pgx.Tx) error {
		if err := store.HoldClaim(ctx, tx, s.claim); err != nil {
			return err
		}
		return fn(ctx, tx)
	})
}

func (s *session) run() error {
	if err := s.takeClaim(); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	defer s.writer.Close()
	pending, err := s.recover()
	if err != nil {
		return err
	}
	for _, marker := range pending {
		if s.life.Stopping() {
			return nil
		}
		var batch *store.SealedBatch
		err := s.fenced(func(ctx context.Context, tx pgx.Tx) (err error) {
			batch, err = store.LoadSealedBatch(ctx, tx, s.producer.ID, marker.Batch)
			return err
		})
		if err == nil {
			err = s.deliver(batch)
		}
		if err != nil {
			return err
		}
	}
	return s.keepSending()
}

func (s *session) connect() error {
	settings, err := kafka.Unseal(s.config.Keyring, s.cluster.Nodes, s.cluster.Parameters.With(s.producer.Parameters))
	producing, producingErr := kafka.ParseProducing(s.cluster.Parameters, s.producer.Parameters)
	if err := cmp.Or(err, producingErr); err != nil {
		return err
	}
	s.linger = producing.Linger
	s.provenTopics = map[string]bool{}
	identity := ""
	if s.producer.Delivery == model.ExactlyOnce {
		identity = s.claim.Identity
	}
	s.transactionTimeout = cmp.Or(s.longerTimeout, kafka.TransactionTimeout)
	s.writer, err = settings.NewWriter(producing, identity, s.producer.StateTopic, s.transactionTimeout)
	return err
}

// keepSending seals and delivers until the run ends, or the producer is edited.
func (s *session) keepSending() error {
	pause := s.linger
	for !s.life.Stopping() && !s.isOutdated(s.setup) {
		began := time.Now()
		waiting, err := s.sealer.peek()
		if err != nil {
			return err
		}
		if !s.hasEnd {
			s.lastWanted = waiting.LastNumber
			s.hasEnd = true
		}
		isBounded := s.config.Patience > 0
		switch {
		case waiting.IsQueued || waiting.IsReleased || waiting.IsBackfilling:
			last, err := s.drain(waiting)
			if err != nil {
				return err
			}
			if waiting.IsBackfilling {
				s.hasEnd = false // The rows that the backfill has just queued belong to the run too.
			}
			if waiting.IsReleased || waiting.IsBackfilling || last.isFull {
				continue
			}
			if isBounded {
				return errCaughtUp
			}
			pause = s.linger
		case isBounded:
			return errCaughtUp
		default:
			s.noteWorking()
			pause = max(min(2*pause+time.Millisecond, longestPause), s.linger)
		}
		s.sleep(s.life.Intake, pause-time.Since(began))
	}
	return nil
}

// drain sends one batch or, while they come out full, a few. It seals each while the one before is on its way.
func (s *session) drain(waiting store.Waiting) (sealed, error) {
	// After so many, retries, backfills and edits get their turn.
	const mostInARow = 20
	type result struct {
		sealed
		err error
	}
	current, err := s.sealer.seal(waiting)
	for n := 1; err == nil && current.batch != nil; n++ {
		if s.config.Patience > 0 && current.lastNumber >= s.lastWanted {
			current.isFull = false
		}
		if !current.isFull || current.batch.IsRetry || n == mostInARow || s.life.Stopping() {
			return current, s.deliver(current.batch)
		}
		ahead := make(chan result)
		go func() {
			next, err := s.sealer.seal(store.Waiting{})
			ahead <- result{next, err}
		}()
		err = s.deliver(current.batch)
		next := <-ahead
		current = next.sealed
		err = cmp.Or(err, next.err)
	}
	return current, err
}
