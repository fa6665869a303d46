package position

import (
	"context"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// verify checks the claimed positions against Kafka's log, and fills in their bounds and corrections. A position that
// cannot be checked gets an error instead.
//
// Moving a position back repeats messages, so that must never rest on an answer that is out of date:
//
//   - Every request names the leader's epoch, and a broker that knows another epoch refuses it (KIP-320).
//   - A leader whose epoch is older than that of the last record read has been deposed.
//   - A new leader's high watermark may lag behind what its predecessor served (KIP-207). Its log is then still whole.
//   - A deposed leader may not know it yet, so every other broker is asked before a position is moved.
func (c Claimant) verify(ctx context.Context, topics []string, claimed []Claimed) error {
	offsets, err := c.Client.TopicOffsets(ctx, topics)
	if err != nil {
		return err
	}
	epochs := map[model.TopicPartition]int32{}
	for i := range claimed {
		p := &claimed[i]
		log := offsets.Partition(p.TopicPartition)
		p.Bounds = log.Bounds
		p.Err = log.Err
		switch {
		case p.Err != nil, p.Position.Epoch == model.NoEpoch, p.Position.TopicID.Differs(log.TopicID):
		case !leaderIsOlder(p.Position, log):
			epochs[p.TopicPartition] = p.Position.Epoch
		case IsFromDeposedLeader(p.Position, log):
			p.Err = model.Refuse(model.Unavailable, "%v. If the cluster was restored from a backup, reset the position", kafka.StaleLeader(log.Epoch, p.Position.Epoch))
		}
	}

	epochEnds := c.Client.EpochEnds(ctx, offsets, epochs)
	var doubtful []*Claimed
	for i := range claimed {
		p := &claimed[i]
		if p.Err == nil && p.Position.Offset >= 0 {
			c.judge(p, offsets.Partition(p.TopicPartition), epochEnds)
		}
		// The start of a log only rises, so even an old answer is right about what has expired.
		if p.Correction != nil && p.Correction.Cause != model.CauseExpired {
			doubtful = append(doubtful, p)
		}
	}
	return c.confirm(ctx, offsets, doubtful)
}

// leaderIsOlder reports whether a record was read from a later leader than the one that Kafka names. Either Kafka's
// answer is stale, or the topic was recreated, which starts its epochs again.
func leaderIsOlder(at model.Position, log kafka.Partition) bool {
	return log.Epoch != model.NoEpoch && log.Epoch < at.Epoch
}

// IsFromDeposedLeader reports whether Kafka's answer is older than a position in the very same topic.
func IsFromDeposedLeader(at model.Position, log kafka.Partition) bool {
	return leaderIsOlder(at, log) && at.TopicID == log.TopicID && log.TopicID != (model.TopicID{})
}

// judge sets the correction that the leader's answers call for, or the error that keeps them from being used.
func (c Claimant) judge(p *Claimed, log kafka.Partition, epochEnds map[model.TopicPartition]kafka.EpochEnd) {
	end, asked := epochEnds[p.TopicPartition]
	if !asked {
		end.Offset = unknownEpochEnd
	}
	// An epoch that is over ended at an offset which the log has, whatever the high watermark says.
	epochIsOver := p.Position.Epoch < log.Epoch
	switch {
	case end.Err != nil:
		p.Err = end.Err
	case p.Position.Offset > log.Latest && (end.Offset >= p.Position.Offset || epochIsOver && end.Offset > log.Latest):
		p.Err = laggingWatermark(log)
	default:
		p.Correction = correct(p.TopicPartition, p.Position, log.Bounds, end.Offset, c.PastEnd)
	}
}

func laggingWatermark(log kafka.Partition) error {
	return model.Refuse(model.Unavailable, "the leader has more than its high watermark of %v shows; reading goes on when its replicas have caught up", log.Latest)
}

// confirm withdraws the corrections that the end of the leader's log, or another broker, speaks against.
func (c Claimant) confirm(ctx context.Context, offsets kafka.TopicOffsets, doubtful []*Claimed) error {
	if len(doubtful) == 0 {
		return nil
	}
	var topics []string
	currentEpochs := map[model.TopicPartition]int32{}
	for _, p := range doubtful {
		topics = append(topics, p.Topic)
		log := offsets.Partition(p.TopicPartition)
		if p.Correction.Cause == model.CausePastEnd && log.Epoch != model.NoEpoch && !p.Position.TopicID.Differs(log.TopicID) {
			currentEpochs[p.TopicPartition] = log.Epoch
		}
	}
	// The current epoch ends where the log does, which may be past the high watermark.
	logEnds := c.Client.EpochEnds(ctx, offsets, currentEpochs)
	brokers, err := c.Client.AskEveryBroker(ctx, slices.Compact(topics))
	if err != nil {
		return err
	}
	for _, p := range doubtful {
		log := offsets.Partition(p.TopicPartition)
		logEnd, asked := logEnds[p.TopicPartition]
		switch {
		case logEnd.Err != nil:
			p.Err = logEnd.Err
		case asked && logEnd.Offset >= p.Position.Offset:
			p.Err = laggingWatermark(log)
		// With no topic id, only the word of every broker tells a recreated topic from a deposed leader.
		case !brokers.Complete && leaderIsOlder(p.Position, log) && !p.Position.TopicID.Differs(log.TopicID):
			p.Err = kafka.StaleLeader(log.Epoch, p.Position.Epoch)
		default:
			p.Err = brokers.Confirm(p.TopicPartition, log)
		}
		if p.Err != nil {
			p.Correction = nil
		}
	}
	return nil
}
