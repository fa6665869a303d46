package reset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

// Step is what a reset does to one partition. The fields that JSON keeps are all that applying it needs;
// the others are for the person who reads the preview.
type Step struct {
	model.Move
	TopicID model.TopicID `json:"topic_id"`
	// ReadsFrom is where reading will go on: To, or the earliest offset if the position is deleted.
	// It is nil if that is unknown, or the step keeps the position.
	ReadsFrom *int64 `json:"reads_from"`
	// EarliestAtPreview is the log's first offset when the step was previewed. With it, [Plan.Check] tells an offset
	// that retention has removed since from one that was never on offer.
	EarliestAtPreview *int64 `json:"earliest_at_preview,omitempty"`

	Bounds    *model.Bounds `json:"-"`
	Note      model.Phrase  `json:"-"`
	ReadAgain int64         `json:"-"`
	Skipped   int64         `json:"-"`
	// Cancels counts the unfinished inbox entries that will be cancelled because they are read again.
	Cancels int64 `json:"-"`
	// Restores counts the entries that an earlier rewind cancelled, and that come back because they are not read again.
	Restores int64 `json:"-"`
}

// Plan is a reset's steps, in the order of their partitions.
type Plan []Step

// Total adds up the steps' counts.
func (p Plan) Total() Step {
	var total Step
	for _, step := range p {
		total.ReadAgain += step.ReadAgain
		total.Skipped += step.Skipped
		total.Cancels += step.Cancels
		total.Restores += step.Restores
	}
	return total
}

// meetsHashes reports whether one of the consumers is idempotent and would see what the plan reads again.
func (p Plan) meetsHashes(consumers []model.Consumer) bool {
	for _, consumer := range consumers {
		rereadsItsTopic := func(s Step) bool { return s.ReadAgain > 0 && consumer.Subscription(s.Topic) != nil }
		if consumer.Idempotent && slices.ContainsFunc(p, rereadsItsTopic) {
			return true
		}
	}
	return false
}

// PlanFor works out a plan from a table that has asked Kafka, and changes nothing. The owner names the bus or the
// Kafka group whose positions they are. It is exported for other services, which check the actor's role first.
func PlanFor(ctx context.Context, table *position.Table, client *kafka.Client, owner model.Phrase, request Request) (Plan, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	if table.Unreachable != nil && request.Strategy != Forget {
		return nil, table.Unreachable
	}
	rows, err := request.rowsInScope(table.Rows, owner)
	if err != nil {
		return nil, model.InField("scope", err)
	}
	wanted, err := request.wantedOffsets(ctx, client, table.TopicOffsets)
	if err != nil {
		return nil, err
	}
	var plan Plan
	for _, row := range rows {
		step, err := request.stepFor(row, wanted[row.TopicPartition])
		if err != nil {
			return nil, model.Within(row.Title(), err)
		}
		plan = append(plan, step)
	}
	return plan, nil
}

func refuseTopic(owner model.Phrase, topic string) error {
	return model.Refuse(model.Invalid, "%v does not read topic %v; leave it out", owner, topic)
}

func refusePartition(tp model.TopicPartition) error {
	return model.Refuse(model.Invalid, "topic %v has no partition %v", tp.Topic, tp.Partition)
}

func refuseUnknownBounds(row model.PositionRow) error {
	return model.Refuse(model.Unavailable, "%v; leave it out of the reset, or try again later", row.Note)
}

// rowsInScope returns the rows that the request covers, and refuses a scope that names anything else.
func (r Request) rowsInScope(rows []model.PositionRow, owner model.Phrase) ([]model.PositionRow, error) {
	topics := map[string]bool{}
	partitions := map[model.TopicPartition]bool{}
	for _, row := range rows {
		topics[row.Topic] = true
		partitions[row.TopicPartition] = true
	}
	scopes := r.scopes()
	for _, scope := range scopes {
		if !topics[scope.Topic] {
			return nil, refuseTopic(owner, scope.Topic)
		}
		for _, partition := range scope.Partitions {
			if tp := (model.TopicPartition{Topic: scope.Topic, Partition: partition}); !partitions[tp] {
				return nil, refusePartition(tp)
			}
		}
	}
	var chosen []model.PositionRow
	for _, row := range rows {
		inScope := len(scopes) == 0 || slices.ContainsFunc(scopes, func(s Scope) bool { return s.covers(row.TopicPartition) })
		nothingToForget := r.Strategy == Forget && row.Commit == nil
		if inScope && !nothingToForget {
			chosen = append(chosen, row)
		}
	}
	if len(chosen) == 0 {
		return nil, model.Refuse(model.Invalid, "there are no positions to reset here")
	}
	return chosen, nil
}

// wantedOffsets returns the offsets that a strategy takes from outside the table: from a file, from a Kafka group,
// or from a search by time. It is empty for the other strategies.
func (r Request) wantedOffsets(ctx context.Context, client *kafka.Client, topicOffsets kafka.TopicOffsets) (map[model.TopicPartition]*int64, error) {
	wanted := map[model.TopicPartition]*int64{}
	var found map[model.TopicPartition]int64
	switch {
	case r.Strategy == File:
		for _, move := range r.Moves {
			wanted[move.TopicPartition] = move.To
		}
	case r.byTime():
		found = client.OffsetsAt(ctx, topicOffsets, r.at)
	case r.Strategy == Group:
		var err error
		if found, err = client.Committed(ctx, r.group); err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, model.InField(string(Group), model.Refuse(model.Invalid, "group %v has committed no offsets on this cluster; check its name", r.group))
		}
	}
	for tp, offset := range found {
		wanted[tp] = &offset
	}
	return wanted, nil
}

// stepFor plans one partition. wanted is its entry in wantedOffsets, or nil.
func (r Request) stepFor(row model.PositionRow, wanted *int64) (Step, error) {
	step := Step{Move: model.Move{TopicPartition: row.TopicPartition}, Bounds: row.Bounds}
	// current is the stored position, or where a first reading would begin if there is none.
	current, known := row.NextOffset()
	if row.Commit != nil {
		step.From = &row.Commit.Offset
		current = row.Commit.Offset
		known = true
	}

	if r.Strategy == Forget || r.Strategy == File && wanted == nil {
		step.Note = model.Say("The position is deleted")
		if row.Commit != nil {
			step.TopicID = row.Commit.TopicID
		}
		if row.Bounds != nil && row.Commit != nil {
			step.readFrom(row, row.Bounds.Earliest)
		}
		return step, nil
	}
	if row.Bounds == nil || !known {
		return Step{}, refuseUnknownBounds(row)
	}
	log := *row.Bounds
	step.EarliestAtPreview = &log.Earliest

	if r.Strategy == Current || r.Strategy == Group && wanted == nil {
		step.To = &current
		step.TopicID = log.TopicID
		if row.Commit != nil {
			step.TopicID = row.Commit.TopicID
		}
		if r.Strategy == Group {
			step.Note = model.Say("Unchanged: the group has no offset here")
		}
		return step, nil
	}

	var to int64
	switch {
	case r.Strategy == Earliest:
		to = log.Earliest
	case r.Strategy == Latest:
		to = log.Latest
	case r.Strategy == Offset:
		to = r.number
	case r.Strategy == Shift:
		to = current + min(r.number, math.MaxInt64-current) // The sum must not overflow.
	case wanted != nil:
		to = *wanted
	default:
		return Step{}, model.Refuse(model.Unavailable, "its broker did not answer; try again later")
	}
	clamped := min(max(to, log.Earliest), log.Latest)
	// A search by time can find a record that was written after the bounds were read. That needs no note.
	if clamped != to && !r.byTime() {
		step.Note = model.Say("Clamped: %v is outside the bounds", to)
	}
	step.To = &clamped
	step.readFrom(row, clamped)
	return step, nil
}

// readFrom records where reading will go on, and counts the offsets that are read again or skipped. It compares
// with where reading would have gone on without the reset, which for a position ahead of the log is the log's end.
func (s *Step) readFrom(row model.PositionRow, offset int64) {
	s.TopicID = row.Bounds.TopicID
	s.ReadsFrom = &offset
	next, known := row.NextOffset()
	if !known {
		next = row.Bounds.Latest
	}
	s.ReadAgain = max(next-offset, 0)
	s.Skipped = max(offset-next, 0)
}

// inboxMove is the step as the inbox sees it. A position that is deleted while Kafka does not answer counts as
// a rewind to 0; entries that Kafka turns out not to have come back when the bus starts.
func (s Step) inboxMove(bus model.BusID) store.InboxMove {
	move := store.InboxMove{Bus: bus, TopicPartition: s.TopicPartition, From: s.From, TopicID: s.TopicID}
	if to := cmp.Or(s.ReadsFrom, s.To); to != nil {
		move.To = *to
	}
	return move
}

// countEntries sets Cancels and Restores.
func (s *Step) countEntries(ctx context.Context, q store.Querier, bus model.BusID) (err error) {
	move := s.inboxMove(bus)
	s.Restores, err = store.CountLeftBehind(ctx, q, move)
	if err != nil || move.From == nil || move.To >= *move.From {
		return err
	}
	s.Cancels, err = store.CountInbox(ctx, q, store.InboxFilter{
		Bus: bus, Topic: s.Topic, Unfinished: true,
		Range: &store.OffsetRange{TopicID: s.TopicID, Partition: s.Partition, From: move.To, Until: *move.From},
	})
	return err
}
