package position

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Claimant takes partitions for one consumer in one run.
type Claimant struct {
	DB         *store.DB
	Client     *kafka.Client
	Membership store.RunMembership
	Consumer   model.ConsumerID
	PastEnd    model.PastEnd
}

// Claimed is a partition with a position that is safe to read from, unless Err says why it could not be checked.
type Claimed struct {
	store.Claim
	Position model.Position
	Bounds   model.Bounds
	// Correction is nil if the position was in order.
	Correction *model.Correction
	Err        error
}

// Claim fences off earlier owners of the partitions, then checks and corrects their positions.
// In the other order, an earlier owner could move a position past the bounds that were just seen.
func (c Claimant) Claim(ctx context.Context, partitions []model.TopicPartition) ([]Claimed, error) {
	slices.SortFunc(partitions, model.TopicPartition.Compare)
	var topics []string
	for _, tp := range partitions {
		topics = append(topics, tp.Topic)
	}
	topics = slices.Compact(topics)

	claimed, err := c.fence(ctx, topics, partitions)
	if err != nil {
		return nil, err
	}
	if err := c.verify(ctx, topics, claimed); err != nil {
		return nil, err
	}
	return claimed, c.DB.Tx(ctx, func(tx pgx.Tx) error {
		for i := range claimed {
			if claimed[i].Err != nil {
				continue
			}
			if err := c.settle(ctx, tx, &claimed[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c Claimant) fence(ctx context.Context, topics []string, partitions []model.TopicPartition) ([]Claimed, error) {
	claimed := make([]Claimed, len(partitions))
	return claimed, c.DB.Tx(ctx, func(tx pgx.Tx) error {
		entitled, err := store.HoldMembership(ctx, tx, c.Membership)
		for i := 0; entitled && i < len(topics); i++ {
			entitled, err = store.LockSubscription(ctx, tx, c.Membership.Bus, c.Consumer, topics[i])
		}
		if err != nil {
			return err
		}
		if !entitled {
			return store.ErrFenced
		}
		for i, tp := range partitions {
			if claimed[i].Claim, err = store.ClaimPartition(ctx, tx, c.Membership.Bus, c.Consumer, tp); err != nil {
				return err
			}
			at, found, err := store.CurrentPosition(ctx, tx, c.Membership.Bus, tp)
			if err != nil {
				return err
			}
			claimed[i].Position = at
			if !found {
				claimed[i].Position = model.Position{Offset: store.NoPosition, Epoch: model.NoEpoch}
			}
		}
		return nil
	})
}

// settle gives a partition with no position its earliest offset, and stores the correction of one that needs it.
func (c Claimant) settle(ctx context.Context, tx pgx.Tx, p *Claimed) error {
	advance := store.Advance{Claim: p.Claim, From: p.Position.Offset, To: p.Bounds.At(p.Bounds.Earliest)}
	if advance.From != store.NoPosition {
		correction := p.Correction
		if correction == nil {
			p.Position.TopicID = p.Bounds.TopicID
			return nil
		}
		if err := c.warn(ctx, tx, p.TopicPartition, correction); err != nil {
			return err
		}
		if err := store.CountCorrection(ctx, tx, p.ID); err != nil {
			return err
		}
		// A truncated log gives its last offsets to other records, which a service must not take for repeats.
		// The records of a recreated topic differ by the topic's id already.
		if correction.To < correction.From && !p.Position.TopicID.Differs(p.Bounds.TopicID) {
			if err := store.MarkReplay(ctx, tx, c.Membership.Bus, p.TopicPartition, correction.From); err != nil {
				return err
			}
		}
		advance.To.Offset = correction.To
	}
	p.Position = advance.To
	return store.Store(ctx, tx, []store.Advance{advance})
}

func (c Claimant) warn(ctx context.Context, tx pgx.Tx, tp model.TopicPartition, correction *model.Correction) error {
	before, err := store.ExpiredBefore(ctx, tx, c.Membership.Bus, tp)
	if err != nil {
		return err
	}
	return store.Journal(ctx, tx, model.Event{
		Level: model.LevelWarning, Kind: model.EventCorrection, Bus: c.Membership.Bus,
		Phrase:  describe(correction, before && correction.Cause == model.CauseExpired),
		Details: model.Details{Correction: correction},
	})
}
