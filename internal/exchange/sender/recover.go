package sender

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// takeClaim leaves Kafka alone while the producer is halted, since fencing would disturb the database that is the right one.
func (s *session) takeClaim() error {
	return s.tx(func(ctx context.Context, tx pgx.Tx) error {
		claim, taken, err := store.ClaimProducer(ctx, tx, s.config.Membership)
		if err != nil {
			return err
		}
		if !taken {
			return errStandBy
		}
		s.claim = claim
		halt, err := store.LoadHalt(ctx, tx, s.producer.ID)
		if halt != nil {
			return haltedError{*halt}
		}
		if err != nil {
			return err
		}
		// An edit that this process has yet to hear of may have moved the markers.
		settings, err := store.LoadSettings(ctx, tx)
		if err == nil && (settings.DirectoryRevision != s.config.Directory().Revision || s.isOutdated(s.setup)) {
			return errStandBy
		}
		return err
	})
}

// recover brings the database and Kafka into agreement, and returns the sealed batches that are still to be sent.
func (s *session) recover() ([]model.Marker, error) {
	if err := s.writer.Fence(s.life.Intake); err != nil {
		return nil, err
	}
	var state store.SendingState
	err := s.fenced(func(ctx context.Context, tx pgx.Tx) (err error) {
		if s.lastOffsets, err = store.LastSentOffsets(ctx, tx, s.producer.ID); err != nil {
			return err
		}
		state, err = store.LoadSendingState(ctx, tx, s.producer.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.hasBlockers = state.HasBlockers
	s.sealer = newSealer(s, state)
	if s.producer.Delivery == model.AtLeastOnce {
		return state.Pending, nil
	}

	found, err := s.writer.LastMarker(s.life.Intake, state.Confirmed.Offset)
	if err != nil {
		return nil, err
	}
	sent, halt := compare(state, found)
	if halt != nil && !state.IsBelieved {
		return nil, s.halt(*halt)
	}
	if halt != nil {
		if found.Offset, err = s.rewriteMarker(state.Confirmed); err != nil {
			return nil, err
		}
	}
	if sent == 0 && !state.IsBelieved {
		return state.Pending, nil
	}
	return state.Pending[sent:], s.fenced(func(ctx context.Context, tx pgx.Tx) error {
		for _, marker := range state.Pending[:sent] {
			if err := store.Confirm(ctx, tx, s.producer.ID, store.Receipt{Marker: marker}); err != nil {
				return err
			}
		}
		return store.EndBelief(ctx, tx, s.producer.ID, found.Offset)
	})
}

// compare returns how many of the pending batches Kafka has, or else how it disagrees with the database.
func compare(state store.SendingState, found model.Marker) (sent int, _ *model.Halt) {
	confirmed := state.Confirmed
	if found.Batch == confirmed.Batch && found.Nonce == confirmed.Nonce {
		return 0, nil
	}
	// A backup may have the batch, but not know what was later set aside from it. The counts then differ.
	i := slices.IndexFunc(state.Pending, func(m model.Marker) bool {
		return m.Batch == found.Batch && m.Nonce == found.Nonce && m.Messages == found.Messages
	})
	if i == 0 {
		return 1, nil
	}
	return 0, &model.Halt{IsBehind: found.Batch < confirmed.Batch, KafkaBatch: found.Batch, DatabaseBatch: confirmed.Batch}
}

func (s *session) halt(halt model.Halt) error {
	err := s.fenced(func(ctx context.Context, tx pgx.Tx) error {
		if err := store.HaltProducer(ctx, tx, s.producer.ID, halt); err != nil {
			return err
		}
		return store.Journal(ctx, tx, model.Event{Level: model.LevelError, Kind: model.EventOutage, Bus: s.producer.ID, Phrase: halt.Phrase()})
	})
	if err != nil {
		return err
	}
	return haltedError{halt}
}

// rewriteMarker makes Kafka say what the database does.
func (s *session) rewriteMarker(marker model.Marker) (offset int64, _ error) {
	if err := s.writer.Begin(); err != nil {
		return 0, err
	}
	marker.Producer = s.producer.Name
	return s.writer.Commit(s.life.Work, marker)
}
