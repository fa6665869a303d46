package inbox

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// HashFilter chooses among the hashes that idempotent processing keeps. A field left at zero chooses all.
type HashFilter struct {
	Bus   model.BusID
	Topic string
	// Record names one hash within a bus and a topic; see [model.RecordOf].
	Record        *model.Record
	Offset, Limit int
}

func (f HashFilter) query() store.HashFilter {
	return store.HashFilter{Bus: f.Bus, Topic: f.Topic, Record: f.Record, Offset: f.Offset, Limit: f.Limit}
}

// Hashes lists the chosen hashes, the last processed first. Any role may call it.
func (s *Service) Hashes(ctx context.Context, actor model.Actor, filter HashFilter) ([]model.KeptHash, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	hashes, err := store.ListHashes(ctx, s.db, filter.query())
	return hashes, explainTimeout(ctx, err)
}

// ForgetHash deletes one hash, so that the next message with its key is processed whatever its body. A filter that
// matches no hash, or several, is refused. It needs an operator.
func (s *Service) ForgetHash(ctx context.Context, actor model.Actor, filter HashFilter) error {
	if err := actor.Require(model.RoleOperator); err != nil {
		return err
	}
	if err := model.Require("record", filter.Record != nil); err != nil {
		return err
	}
	// Deleting takes no notice of pages, so the check must not either.
	query := store.HashFilter{Bus: filter.Bus, Topic: filter.Topic, Record: filter.Record}
	err := s.db.Tx(ctx, func(tx pgx.Tx) error {
		hashes, err := store.ListHashes(ctx, tx, query)
		if err != nil {
			return err
		}
		if len(hashes) != 1 {
			return model.ErrDeletedMeanwhile
		}
		// A thread that has already read the hash would still cancel a waiting message by it.
		if _, err := store.HoldLanes(ctx, tx, store.InboxFilter{Bus: hashes[0].Bus, Topic: hashes[0].Topic}); err != nil {
			return err
		}
		if _, err := store.DeleteHashes(ctx, tx, query); err != nil {
			return err
		}
		hash := hashes[0]
		phrase := model.Say("Hash forgotten: topic %v, key %v", hash.Topic, string(hash.Key))
		if hash.Key == nil {
			phrase = model.Say("Hash forgotten: %v, offset %v", hash.Title(), hash.Record.Offset())
		}
		return journal(ctx, tx, actor, hash.Bus, phrase, model.Details{})
	})
	if store.IsLockTimeout(err) {
		return errSlowHandler
	}
	return err
}
