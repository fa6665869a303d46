package exchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// maxBatchBytes bounds a stored batch. A larger message is a batch of its own.
const maxBatchBytes = 2 << 20

// trouble is what a fetch error has done to a partition.
type trouble int

const (
	troubleNone trouble = iota
	// troublePaused lasts until the topics' offsets are next read.
	troublePaused
	// troubleStuck lasts until someone moves the position.
	troubleStuck
)

// delivery is what one poll brought for one partition, cut into batches.
type delivery struct {
	*holding
	advances []store.Advance
}

// take stores what a poll brought. An error ends the session.
func (s *session) take(life lifetime, fetches kgo.Fetches) error {
	if err := s.client.Identify(life.intake, fetches, s.topics); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var (
		deliveries []*delivery
		byHolding  = map[*holding]*delivery{}
		batchSize  = kafka.BatchSize(s.spec.parameters)
	)
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, fetched := range topic.Partitions {
				h := s.holdings[model.TopicPartition{Topic: topic.Topic, Partition: fetched.Partition}]
				if err := s.inspect(h, topic.TopicID, &fetched); err != nil {
					return err
				}
				if h == nil || len(fetched.Records) == 0 {
					continue
				}
				if byHolding[h] == nil {
					byHolding[h] = &delivery{holding: h}
					deliveries = append(deliveries, byHolding[h])
				}
				byHolding[h].add(fetched.Records, batchSize)
			}
		}
	}
	return s.storeAll(life, deliveries)
}

// inspect deals with a fetch's error, and makes sure that its records follow on from the position.
func (s *session) inspect(h *holding, topicID model.TopicID, fetched *kgo.FetchPartition) error {
	err := fetched.Err
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = nil // The poll's own time-out.
	}
	tooLarge, isTooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	switch {
	case kafka.IsStalePosition(err):
		return fmt.Errorf("%w: %w", errRejoin, err)
	case h == nil:
		if err != nil && !kafka.IsRebalancing(err) {
			s.complain(concernGroup, model.TopicPartition{}, model.PhraseOf(err))
		}
	case isTooLarge:
		h.trouble = troubleStuck
		s.problems.set(source{consumer: s.spec.consumer, concern: concernPartition, TopicPartition: h.TopicPartition}, model.Problem{
			Consumer: s.spec.name, Remedy: &model.Move{TopicPartition: h.TopicPartition, To: &tooLarge.NextOffset},
			Cause: model.Say("%v: %v", h.Title(),
				model.Say("the batch at offset %v is too large to read; to pass it, set the position to %v", tooLarge.Offset, tooLarge.NextOffset)),
		})
	case err != nil:
		h.trouble = troublePaused
		s.client.PauseFetchPartitions(h.only())
		s.complainOf(h, model.PhraseOf(err))
	}
	if h == nil || len(fetched.Records) == 0 {
		return nil
	}
	// franz-go may move an offset up to the log's start without a word.
	skipped := fetched.Records[0].Offset > h.position.Offset && fetched.LogStartOffset > h.position.Offset
	if skipped || topicID.Differs(h.position.TopicID) {
		return errRejoin
	}
	return nil
}

// add appends records to the delivery. Markers and gaps move the position and store nothing.
func (d *delivery) add(records []*kgo.Record, batchSize int) {
	for i, record := range records {
		if at := d.reached(); record.Offset < at.Offset || at.Offset >= d.end {
			continue
		}
		if record.Offset >= d.end {
			d.open(false).To.Offset = d.end
			continue
		}
		if record.Attrs.IsControl() {
			d.open(false).pass(record)
			continue
		}
		message := kafka.MessageOf(record)
		size := message.Size()
		last := d.open(false)
		if b := last.Batch; b != nil && (len(b.Messages) >= batchSize || b.Bytes+size > maxBatchBytes) {
			last = d.open(true)
		}
		if last.Batch == nil {
			room := min(len(records)-i, batchSize, maxBatchBytes/size+1)
			last.Batch = &model.Batch{Partition: d.ID, Consumer: d.Consumer, Messages: make([]model.Message, 0, room)}
		}
		last.Batch.Messages = append(last.Batch.Messages, message)
		last.Batch.Bytes += size
		last.pass(record)
	}
}

func (d *delivery) nextBytes() int {
	if next := d.advances[0].Batch; next != nil {
		return next.Bytes
	}
	return 0
}

func (d *delivery) reached() model.Position {
	if len(d.advances) == 0 {
		return d.position
	}
	return d.advances[len(d.advances)-1].To
}

type openAdvance struct{ *store.Advance }

// open returns the advance being filled, starting a new one if asked to or if there is none.
func (d *delivery) open(fresh bool) openAdvance {
	if fresh || len(d.advances) == 0 {
		at := d.reached()
		d.advances = append(d.advances, store.Advance{Claim: d.Claim, From: at.Offset, To: at})
	}
	return openAdvance{&d.advances[len(d.advances)-1]}
}

func (a openAdvance) pass(record *kgo.Record) {
	a.To.Offset, a.To.Epoch = record.Offset+1, record.LeaderEpoch
}
