package reset

import (
	"cmp"
	"slices"

	"tidemark/internal/model"
)

var errMalformedPlan = model.Refuse(model.Invalid, "this plan is not one that a preview made; look at a new preview")

// Check refuses a plan that a preview of these positions could not have made: one with a topic that the owner
// does not read, a partition that does not exist, or an offset outside the log. The owner is a bus or a Kafka group.
//
// A step that deletes or keeps a stored position passes without Kafka. Any other needs its partition's bounds in
// the table. Check does not look for positions that have moved since the preview, since that needs a lock.
func (p Plan) Check(table model.PositionTable, owner model.Phrase) error {
	if len(p) == 0 {
		return errMalformedPlan
	}
	rows := map[model.TopicPartition]model.PositionRow{}
	for _, row := range table.Rows {
		rows[row.TopicPartition] = row
	}
	seen := map[model.TopicPartition]bool{}
	for _, step := range p {
		if seen[step.TopicPartition] {
			return errMalformedPlan
		}
		seen[step.TopicPartition] = true

		row, found := rows[step.TopicPartition]
		if !found || step.Partition < 0 {
			return refuseUnknownPartition(table, owner, step.TopicPartition)
		}
		if err := step.checkOffset(row, table.Unreachable); err != nil {
			return model.Within(step.Title(), err)
		}
		if !step.readsFromItsOffset() {
			return errMalformedPlan
		}
	}
	return nil
}

func refuseUnknownPartition(table model.PositionTable, owner model.Phrase, tp model.TopicPartition) error {
	switch {
	case !slices.ContainsFunc(table.Rows, func(row model.PositionRow) bool { return row.Topic == tp.Topic }):
		return refuseTopic(owner, tp.Topic)
	case table.Unreachable != nil:
		return table.Unreachable // The partition may exist, and never have been read.
	}
	return refusePartition(tp)
}

func (s Step) checkOffset(row model.PositionRow, unreachable error) error {
	if s.To == nil || s.keepsPosition(row) {
		return nil
	}
	if row.Bounds == nil {
		return cmp.Or(unreachable, refuseUnknownBounds(row))
	}
	// Retention may have removed the previewed offset while a person read the preview, which on a busy topic is
	// usual for the earliest one. Such a plan still applies, and the bus reports the expired offsets when it starts.
	earliest := row.Bounds.Earliest
	if s.EarliestAtPreview != nil && *s.EarliestAtPreview >= 0 {
		earliest = min(earliest, *s.EarliestAtPreview)
	}
	if *s.To < earliest || *s.To > row.Bounds.Latest {
		return model.Refuse(model.Invalid, "offset %v is outside the log, which runs from %v to %v; look at a new preview",
			*s.To, row.Bounds.Earliest, row.Bounds.Latest)
	}
	return nil
}

// keepsPosition reports whether the step leaves a stored position where it is, which it may do even outside the log.
// A running bus may have read on since the preview; the step is then skipped.
func (s Step) keepsPosition(row model.PositionRow) bool {
	return row.Commit != nil && s.From != nil && *s.To == *s.From && *s.To <= row.Commit.Offset
}

// readsFromItsOffset reports whether ReadsFrom agrees with To. ReadsFrom chooses the inbox entries that a rewind
// cancels, so a wrong one would lose messages or process them twice.
func (s Step) readsFromItsOffset() bool {
	switch {
	case s.To == nil:
		return true
	case s.ReadsFrom == nil:
		return s.From == nil || *s.From == *s.To
	}
	return *s.ReadsFrom == *s.To
}
