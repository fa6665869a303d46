package sender

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// A batch is written in waves, each of which is answered before the next begins. Kafka refuses a whole record batch for
// one bad message, so the messages of a refused wave are then written one at a time, which shows the ones to blame.

const (
	// defaultWaveBytes is below the default of a topic's max.message.bytes.
	defaultWaveBytes = 1_000_000
	// framingBytes covers what a record has besides its key, body and own headers.
	framingBytes = 80
)

// deliver sends a batch and records its receipt.
func (s *session) deliver(batch *store.SealedBatch) error {
	if err := s.setAside(batch, nil); err != nil {
		return err
	}
	if err := s.writer.Begin(); err != nil {
		return err
	}
	a := newAttempt(s, batch)
	err := a.writeAll()
	err = cmp.Or(s.reportTruncations(a.spans), err)
	// A batch for many new topics, or over a slow network, could run out of time in every attempt. An outage does not
	// count, since Kafka then gives no answers.
	if a.answeredAfter > s.transactionTimeout/2 {
		s.longerTimeout = min(2*s.transactionTimeout, kafka.LongestTransactionTimeout)
	}
	if err != nil || a.isSpoilt && s.producer.Delivery == model.ExactlyOnce {
		s.writer.Abort(s.life.Work)
		if len(a.failures) > 0 {
			return cmp.Or(s.setAside(batch, a.failures), errRestart)
		}
		return cmp.Or(err, a.whyRestart)
	}
	if len(a.failures) > 0 {
		if err := s.setAside(batch, a.failures); err != nil {
			return err
		}
	}

	a.receipt.Marker = batch.Marker()
	a.receipt.Producer = s.producer.Name
	if a.receipt.Offset, err = s.writer.Commit(s.life.Work, a.receipt.Marker); err != nil {
		return err
	}
	err = s.fenced(func(ctx context.Context, tx pgx.Tx) error { return store.Confirm(ctx, tx, s.producer.ID, a.receipt) })
	if err == nil {
		for tp, written := range a.spans {
			s.lastOffsets[tp] = written.last
		}
		s.longerTimeout = 0
		s.activity.Note()
		s.noteWorking()
	}
	return err
}

// setAside records a batch's failures, by their numbers, and the messages that must wait behind those or earlier ones.
func (s *session) setAside(batch *store.SealedBatch, failures map[int64]model.Phrase) error {
	if !s.hasBlockers && len(failures) == 0 && len(batch.SetAside) == 0 {
		return nil
	}
	return s.fenced(func(ctx context.Context, tx pgx.Tx) (err error) {
		// Once some of the batch has been written, only the keys that were left out then may be set aside.
		blocked := map[model.TopicKey]bool{}
		if len(failures) == 0 {
			if blocked, s.hasBlockers, err = store.BlockedKeys(ctx, tx, s.producer.ID, batch); err != nil {
				return err
			}
		}
		var unsent []store.Unsent
		for i := range batch.Messages {
			m := &batch.Messages[i]
			hash, hasKey := m.TopicKey()
			reason, hasFailed := failures[m.Number]
			if !batch.SetAside[m.Number] && (hasFailed || hasKey && blocked[hash]) {
				unsent = append(unsent, store.Unsent{Outgoing: m, Reason: reason})
				batch.SetAside[m.Number] = true
			}
			if hasKey && batch.SetAside[m.Number] {
				blocked[hash] = true
			}
		}
		if len(unsent) == 0 {
			return nil
		}
		s.hasBlockers = true
		s.activity.Note()
		return store.SetAside(ctx, tx, s.producer.ID, batch.Number, unsent)
	})
}

// attempt is one try at writing a batch.
type attempt struct {
	*session
	batch   *store.SealedBatch
	receipt store.Receipt
	spans   spans
	began   time.Time
	// answeredAfter is the time from the beginning to Kafka's last answer.
	answeredAfter time.Duration

	// isSpoilt is set once anything has been refused. A transaction is then only kept up to find more failures.
	isSpoilt bool
	// whyRestart ends the session if a spoilt attempt has found no message to blame.
	whyRestart error
	failures   map[int64]model.Phrase
	failedKeys map[model.TopicKey]bool
	// refusedTopics take no message at all.
	refusedTopics map[string]model.Phrase
}

func newAttempt(s *session, batch *store.SealedBatch) *attempt {
	return &attempt{
		session: s, batch: batch, began: time.Now(), spans: spans{},
		receipt:  store.Receipt{Partitions: make([]int64, len(batch.Messages)), Offsets: make([]int64, len(batch.Messages))},
		failures: map[int64]model.Phrase{}, failedKeys: map[model.TopicKey]bool{}, refusedTopics: map[string]model.Phrase{},
	}
}

func (a *attempt) writeAll() error {
	var (
		wave     []int
		bytes    int
		unproven string
	)
	for i := range a.batch.Messages {
		m := &a.batch.Messages[i]
		if a.batch.SetAside[m.Number] {
			continue
		}
		// A topic that may not be written can fail a whole transaction, so its first wave has no other.
		ownUnproven := ""
		if !a.provenTopics[m.Topic] {
			ownUnproven = m.Topic
		}
		size := m.Bytes() + framingBytes
		if len(wave) > 0 && (ownUnproven != unproven || bytes+size > cmp.Or(a.waveBytes[m.Topic], defaultWaveBytes)) {
			if err := a.write(wave); err != nil || a.isOutOfTime() {
				return err
			}
			wave = wave[:0]
			bytes = 0
			if a.provenTopics[m.Topic] {
				ownUnproven = ""
			}
		}
		wave = append(wave, i)
		bytes += size
		unproven = ownUnproven
	}
	return a.write(wave)
}

// isOutOfTime ends the search for failures well before Kafka would end the transaction.
func (a *attempt) isOutOfTime() bool {
	return a.isSpoilt && a.producer.Delivery == model.ExactlyOnce && time.Since(a.began) > kafka.TransactionTimeout/5 && len(a.failures) > 0
}

// write sends the messages at some places of the batch, except those that are known to fail or to be held.
func (a *attempt) write(wave []int) error {
	var (
		places   []int
		messages []*model.Outgoing
	)
	for _, place := range wave {
		if m := &a.batch.Messages[place]; !a.isSpoilt || !a.leavesOut(m) {
			places = append(places, place)
			messages = append(messages, m)
		}
	}
	if len(messages) == 0 {
		return nil
	}
	if a.isSpoilt && !a.writer.IsUsable(a.life.Work) {
		return a.whyRestart
	}
	outcomes, err := a.writer.Write(a.life.Work, messages)
	if err != nil {
		return err
	}
	a.answeredAfter = time.Since(a.began)
	var suspects []int
	tooLarge := map[string]int{}
	for i, outcome := range outcomes {
		m, refusal := messages[i], outcome.Refusal
		if refusal == nil {
			a.provenTopics[m.Topic] = true
			a.receipt.Partitions[places[i]] = int64(outcome.Partition)
			a.receipt.Offsets[places[i]] = outcome.Offset
			a.spans.add(model.TopicPartition{Topic: m.Topic, Partition: outcome.Partition}, outcome.Offset)
			continue
		}
		if !a.isSpoilt {
			a.isSpoilt = true
			a.whyRestart = model.Refuse(model.Unavailable, "%v", refusal.Reason)
		}
		switch {
		case refusal.IsOfTopic && !a.provenTopics[m.Topic]:
			a.refusedTopics[m.Topic] = refusal.Reason
			a.leavesOut(m)
		case refusal.IsOfTopic:
			return errRestart // Another topic may be to blame. The next session tries each by itself.
		case len(messages) == 1:
			a.fail(m, refusal.Reason)
		default:
			suspects = append(suspects, places[i])
			if refusal.IsOfSize {
				tooLarge[m.Topic] += m.Bytes() + framingBytes
			}
		}
	}
	for topic, bytes := range tooLarge {
		a.waveBytes[topic] = min(bytes/2, cmp.Or(a.waveBytes[topic], defaultWaveBytes))
		a.whyRestart = errRestart
	}
	return a.writeSuspects(suspects)
}

// writeSuspects writes each half by itself, until the messages that Kafka refuses are alone.
func (a *attempt) writeSuspects(suspects []int) error {
	half := (len(suspects) + 1) / 2
	if err := a.write(suspects[:half]); err != nil || a.isOutOfTime() {
		return err
	}
	return a.write(suspects[half:])
}

// leavesOut reports whether a message follows a failed one with its key, or else fails because its topic takes none.
func (a *attempt) leavesOut(m *model.Outgoing) bool {
	if hash, hasKey := m.TopicKey(); hasKey && a.failedKeys[hash] {
		return true
	}
	reason, refused := a.refusedTopics[m.Topic]
	if refused {
		a.fail(m, reason)
	}
	return refused
}

func (a *attempt) fail(m *model.Outgoing, reason model.Phrase) {
	a.failures[m.Number] = reason
	if hash, hasKey := m.TopicKey(); hasKey {
		a.failedKeys[hash] = true
	}
}
