// Package position decides where reading starts and goes on, and works out lag.
package position

import (
	"tidemark/internal/model"
)

// unknownEpochEnd stands for no answer on where a position's leader epoch ended.
const unknownEpochEnd = -1

// correct checks a position against the log. It returns nil if reading can go on from there.
func correct(tp model.TopicPartition, at model.Position, log model.Bounds, epochEnd int64, pastEnd model.PastEnd) *model.Correction {
	c := &model.Correction{Topic: tp.Topic, Partition: tp.Partition, From: at.Offset}
	recreated := at.TopicID.Differs(log.TopicID)
	switch {
	case !recreated && epochEnd >= 0 && epochEnd < at.Offset:
		c.Cause = model.CauseDiverged
		c.To = min(max(epochEnd, log.Earliest), log.Latest)
		c.SkippedFrom = min(epochEnd, c.To)
	case at.Offset > log.Latest:
		c.Cause = model.CausePastEnd
		c.SkippedFrom = log.Earliest
		c.To = log.Latest
		if pastEnd == model.PastEndToBeginning {
			c.To = log.Earliest
		}
	case recreated:
		c.Cause = model.CauseRecreated
		c.To = log.Earliest
	case at.Offset < log.Earliest:
		c.Cause = model.CauseExpired
		c.SkippedFrom = at.Offset
		c.To = log.Earliest
	default:
		return nil
	}
	return c
}

// describe words a correction for the journal.
func describe(c *model.Correction, repeated bool) model.Phrase {
	var cause model.Phrase
	switch c.Cause {
	case model.CauseExpired:
		cause = model.Say("%v offsets expired unread", c.To-c.From)
		if c.To-c.From == 1 {
			cause = model.Say("1 offset expired unread")
		}
	case model.CausePastEnd:
		cause = model.Say("the position was past the end of the log, so the topic was recreated or cleared")
	case model.CauseRecreated:
		cause = model.Say("the topic was deleted and created again")
	case model.CauseDiverged:
		cause = model.Say("the log was truncated, and differs from what was read")
	}
	phrase := model.Say("Topic %v, partition %v: %v. The position moved from %v to %v.", c.Topic, c.Partition, cause, c.From, c.To)
	if c.SkippedFrom < c.To {
		phrase = model.Say("%v Offsets %v to %v were passed over.", phrase, c.SkippedFrom, c.To-1)
	}
	if repeated {
		phrase = model.Say("%v This has happened before: the exchange is not keeping up with the topic's retention. Run it more often, or keep the topic longer.", phrase)
	}
	return phrase
}
