package sender

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/capture"
	"tidemark/internal/exchange/stage"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

const (
	batchMessages = 10_000
	batchBytes    = 4 << 20
	// firstBatchMessages is small because the size of a table's rows is known only once some have been read.
	firstBatchMessages = 500
)

// sealer turns the queue into batches. One goroutine uses it at a time.
type sealer struct {
	session *session
	hint    store.QueueHint
	// next is the next batch's number, and most the most messages that it may have.
	next int64
	most int
	// lockedAt is when a table was last found locked. isPassingOver is set while the hint leaves out such a table.
	lockedAt      time.Time
	isPassingOver bool
}

func newSealer(s *session, state store.SendingState) sealer {
	last := state.Confirmed.Batch
	if n := len(state.Pending); n > 0 {
		last = state.Pending[n-1].Batch
	}
	return sealer{session: s, next: last + 1, most: firstBatchMessages}
}

func (s *sealer) peek() (waiting store.Waiting, err error) {
	switch since := time.Since(s.lockedAt); {
	case s.isPassingOver && since > standbyInterval:
		s.hint = store.QueueHint{}
		s.isPassingOver = false
	case since > 2*standbyInterval:
		s.session.config.Problems.Clear(lockedTable)
	}
	waiting, s.hint, err = store.PeekQueue(s.session.life.Work, s.session.config.DB, s.session.producer.ID, s.hint)
	waiting.IsBackfilling = waiting.IsBackfilling && !s.isPassingOver
	return waiting, err
}

var lockedTable = stage.ProblemKey{Concern: stage.ConcernLockedTable}

// passesOver reports whether an error is a locked table, whose changes then stay in the queue for a while so that other
// messages can go on. A bounded run must send them all, and so waits as in any outage.
func (s *sealer) passesOver(err error) bool {
	locked, isLocked := errors.AsType[*capture.LockedError](err)
	if !isLocked || s.session.config.Patience > 0 {
		return false
	}
	s.hint = s.hint.PassingOver(locked.Topic)
	s.lockedAt = time.Now()
	s.isPassingOver = true
	s.session.config.Problems.Set(lockedTable, model.Problem{Producer: s.session.producer.Name, Cause: model.PhraseOf(err)})
	return true
}

// sealed is a new batch, which is nil if there was nothing to seal.
type sealed struct {
	batch *store.SealedBatch
	// isFull is set if more messages may be waiting. lastNumber is the highest that was taken.
	isFull     bool
	lastNumber int64
}

// errRowsTooLarge rolls back a batch whose rows would not fit in memory.
var errRowsTooLarge = errors.New("the batch's rows are too large")

// seal takes the released messages if there are any, and otherwise the queue's, with a backfill's next rows behind them.
func (s *sealer) seal(waiting store.Waiting) (result sealed, err error) {
	if waiting.IsBackfilling && !waiting.IsReleased {
		if err := s.continueBackfill(); err != nil && !s.passesOver(err) {
			return result, err
		}
	}
	for {
		hint := s.hint
		err := s.session.fenced(func(ctx context.Context, tx pgx.Tx) (err error) {
			result, hint, err = s.sealIn(ctx, tx, waiting.IsReleased)
			return err
		})
		if errors.Is(err, errRowsTooLarge) || !waiting.IsReleased && s.passesOver(err) {
			continue
		}
		if err == nil && result.batch != nil {
			s.hint = hint
			s.next++
		}
		return result, err
	}
}

func (s *sealer) sealIn(ctx context.Context, tx pgx.Tx, isRetry bool) (result sealed, hint store.QueueHint, err error) {
	bus := s.session.producer.ID
	limits := store.BatchLimits{Messages: s.most, Bytes: batchBytes}
	batch := &store.SealedBatch{Number: s.next, IsRetry: isRetry, SetAside: map[int64]bool{}}
	hint = s.hint
	if isRetry {
		batch.Messages, err = store.TakeReleased(ctx, tx, bus, limits)
	} else {
		batch.Messages, hint, err = store.TakeQueued(ctx, tx, bus, hint, limits)
	}
	taken := len(batch.Messages)
	if err != nil || taken == 0 {
		return result, hint, err
	}
	result = sealed{batch: batch, lastNumber: batch.Messages[taken-1].Number, isFull: taken == limits.Messages || bytesOf(batch.Messages) >= limits.Bytes}

	failures, err := s.readRows(ctx, tx, batch)
	if err != nil {
		return result, hint, err
	}
	if taken == limits.Messages && bytesOf(batch.Messages) < batchBytes/2 {
		s.most = min(2*s.most, batchMessages)
	}
	if err := store.SealBatch(ctx, tx, bus, batch); err != nil || len(failures) == 0 {
		return result, hint, err
	}
	return result, hint, store.SetAside(ctx, tx, bus, batch.Number, failures)
}

func bytesOf(messages []model.Outgoing) (bytes int) {
	for i := range messages {
		bytes += len(messages[i].Key) + len(messages[i].Body)
	}
	return bytes
}

// readRows fills in the messages of tables, and returns those that have failed. Of a row's changes only the last is kept,
// since all would read the same state.
func (s *sealer) readRows(ctx context.Context, tx pgx.Tx, batch *store.SealedBatch) (failures []store.Unsent, _ error) {
	type row struct{ topic, key string }
	last := map[row]int64{}
	for i := range batch.Messages {
		if m := &batch.Messages[i]; m.RowKey != nil {
			last[row{m.Topic, string(m.RowKey)}] = m.Number
		}
	}
	if len(last) == 0 {
		return nil, nil
	}
	batch.Messages = slices.DeleteFunc(batch.Messages, func(m model.Outgoing) bool {
		return m.RowKey != nil && last[row{m.Topic, string(m.RowKey)}] != m.Number
	})
	byTopic := map[string][]*model.Outgoing{}
	for i := range batch.Messages {
		if m := &batch.Messages[i]; m.RowKey != nil {
			byTopic[m.Topic] = append(byTopic[m.Topic], m)
		}
	}

	room, read := 2*batchBytes, 0
	for topic, messages := range byTopic {
		publication, err := s.session.producer.RequireTable(topic)
		var reading capture.Reading
		if err == nil {
			if reading, err = capture.ReadRows(ctx, tx, *publication, messages, room); err != nil {
				return nil, err
			}
		} else if reading, err = s.withoutTable(ctx, tx, messages, err); err != nil {
			return nil, err
		}
		room -= reading.Bytes
		read += reading.Rows
		if room < 0 && s.most > 1 {
			s.most = max(min(read, s.most)/2, 1)
			return nil, errRowsTooLarge
		}
		for _, m := range messages {
			if reason, failed := reading.Failures[m.Number]; failed {
				failures = append(failures, store.Unsent{Outgoing: m, Reason: reason})
				batch.SetAside[m.Number] = true
			}
		}
	}
	return failures, nil
}

// withoutTable fails the rows of a topic that has no table, unless it has just been given one.
func (s *sealer) withoutTable(ctx context.Context, tx pgx.Tx, messages []*model.Outgoing, cause error) (capture.Reading, error) {
	reading := capture.Reading{Failures: map[int64]model.Phrase{}}
	directory, err := store.LoadDirectory(ctx, tx)
	if err != nil {
		return reading, err
	}
	if _, err := directory.ProducerByID(s.session.producer.ID).RequireTable(messages[0].Topic); err == nil {
		return reading, errStandBy
	}
	for _, m := range messages {
		reading.Failures[m.Number] = model.PhraseOf(cause)
	}
	return reading, nil
}

// continueBackfill queues the next rows of the oldest backfill. A change therefore waits behind one batch of them at most.
// A backfill that cannot go on is ended with an error in the journal, so that it stops nothing else.
func (s *sealer) continueBackfill() error {
	producer := &s.session.producer
	return s.session.fenced(func(ctx context.Context, tx pgx.Tx) error {
		backfills, err := store.ListBackfills(ctx, tx, producer.ID)
		i := slices.IndexFunc(backfills, func(b model.Backfill) bool { return b.FinishedAt == nil })
		if i < 0 {
			return err
		}
		backfill := backfills[i]
		publication, err := producer.RequireTable(backfill.Topic)
		if err != nil {
			return errStandBy // This process has yet to hear of the edit.
		}
		var (
			queued int64
			last   []byte
		)
		err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
			queued, last, err = capture.QueueRows(ctx, tx, producer.ID, *publication, backfill.AfterKey, s.most)
			return err
		})
		if _, isLocked := errors.AsType[*capture.LockedError](err); isLocked {
			return err
		}
		event := model.Event{Level: model.LevelInfo, Kind: model.EventOutbox, Bus: producer.ID}
		if _, refused := errors.AsType[*model.Error](err); refused || err != nil && store.FaultOf(err) != model.FaultOutage {
			event.Level = model.LevelError
			event.Phrase = model.Say("The backfill of topic %v has failed after %v rows: %v", backfill.Topic, backfill.Queued, stage.CauseOf(err))
			return errors.Join(store.DeleteBackfill(ctx, tx, producer.ID, backfill.Topic), store.Journal(ctx, tx, event))
		}
		if err == nil {
			err = store.AdvanceBackfill(ctx, tx, producer.ID, backfill.Topic, queued, last)
		}
		if err != nil || last != nil {
			return err
		}
		event.Phrase = model.Say("The backfill of topic %v has queued every row: %v", backfill.Topic, backfill.Queued+queued)
		return store.Journal(ctx, tx, event)
	})
}
