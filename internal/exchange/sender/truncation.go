package sender

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// After an unclean election, Kafka may lack messages that it had confirmed, while the state topic is whole. The only sign
// is that it gives their offsets out again. That sign is missed if other writers have filled those offsets first.

// span is the first and the last offset that one attempt got in a partition.
type span struct{ first, last int64 }

type spans map[model.TopicPartition]span

func (s spans) add(tp model.TopicPartition, offset int64) {
	written, isKnown := s[tp]
	if !isKnown {
		written.first = offset
	}
	written.last = offset
	s[tp] = written
}

// reportTruncations journals each partition in which an attempt did not come after the messages that were sent before.
// Sending goes on, because only a person can say whether old messages should follow newer ones.
func (s *session) reportTruncations(written spans) error {
	for tp, offsets := range written {
		last, isKnown := s.lastOffsets[tp]
		// A broker may give no offset, which is -1, for a repeated request.
		if !isKnown || offsets.first > last || offsets.first < 0 {
			continue
		}
		event := model.Event{Level: model.LevelError, Kind: model.EventOutbox, Bus: s.producer.ID, Phrase: model.Say(
			"Topic %v, partition %v: Kafka has lost messages that it had confirmed. Its log reached offset %v, and now goes on from %v, so it was truncated or the topic was recreated. The outbox shows each sent message's offset, and can send it again",
			tp.Topic, tp.Partition, last, offsets.first)}
		if err := s.fenced(func(ctx context.Context, tx pgx.Tx) error { return store.Journal(ctx, tx, event) }); err != nil {
			return err
		}
		delete(s.lastOffsets, tp)
	}
	return nil
}
