package reset

import (
	"context"
	"math"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/store"
)

// Step is what a reset does to one partition. The fields that are marshalled are all that Apply needs.
type Step struct {
	model.Move
	TopicID model.TopicID `json:"topic_id"`
	// ReadsFrom is where reading will go on, if that is known. It differs from To when the position is forgotten.
	ReadsFrom *int64 `json:"reads_from"`

	Bounds    *model.Bounds `json:"-"`
	Note      model.Phrase  `json:"-"`
	ReadAgain int64         `json:"-"`
	Skipped   int64         `json:"-"`
	// Cancels counts the unfinished inbox entries that will be cancelled because they are read again.
	Cancels int64 `json:"-"`
}

// Plan is a reset's steps, in the order of their partitions.
type Plan []Step

// Total adds up the steps' counts.
func (p Plan) Total() (total Step) {
	for _, step := range p {
		total.ReadAgain, total.Skipped, total.Cancels = total.ReadAgain+step.ReadAgain, total.Skipped+step.Skipped, total.Cancels+step.Cancels
	}
	return total
}

// Preview works out a plan. It changes nothing.
func Preview(ctx context.Context, db *store.DB, clients *kafka.Clients, directory *model.Directory, bus *model.Bus, request Request) (Plan, error) {
	table, err := position.Load(ctx, db, directory, bus)
	if err != nil {
		return nil, err
	}
	table.Ask(ctx, clients, directory, bus)
	client, _ := clients.ForBus(directory, bus) // Its error is the table's Unreachable.
	plan, err := PlanFor(ctx, table, client, bus.Title(), request)
	for i := 0; err == nil && i < len(plan); i++ {
		if filter, rewinds := plan[i].readAgain(bus.ID); rewinds {
			plan[i].Cancels, err = store.CountInbox(ctx, db, filter)
		}
	}
	if err != nil {
		return nil, err
	}
	return plan, nil
}

// PlanFor works out a plan from a table that has asked Kafka, whoever owns its positions.
func PlanFor(ctx context.Context, table *position.Table, client *kafka.Client, owner model.Phrase, request Request) (plan Plan, _ error) {
	if table.Unreachable != nil && request.Strategy != Forget {
		return nil, table.Unreachable
	}
	rows, err := request.choose(table.Rows, owner)
	if err != nil {
		return nil, model.InField("scope", err)
	}
	wanted, err := request.lookUp(ctx, client, table.TopicOffsets)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		step, err := request.step(row, wanted)
		if err != nil {
			return nil, model.Within(row.Title(), err)
		}
		plan = append(plan, step)
	}
	return plan, nil
}

func (s Scope) covers(tp model.TopicPartition) bool {
	return s.Topic == tp.Topic && (s.Partitions == nil || slices.Contains(s.Partitions, tp.Partition))
}

// choose returns the rows in scope, and refuses a scope that names anything else.
func (r Request) choose(rows []model.PositionRow, owner model.Phrase) ([]model.PositionRow, error) {
	scopes := r.Scope
	if r.Strategy == File {
		scopes = nil
		for _, move := range r.Moves {
			scopes = append(scopes, Scope{move.Topic, []int32{move.Partition}})
		}
	}
	topics, partitions := map[string]bool{}, map[model.TopicPartition]bool{}
	for _, row := range rows {
		topics[row.Topic], partitions[row.TopicPartition] = true, true
	}
	for _, scope := range scopes {
		if !topics[scope.Topic] {
			return nil, model.Refuse(model.Invalid, "%v does not read topic %v; leave it out", owner, scope.Topic)
		}
		for _, partition := range scope.Partitions {
			if !partitions[model.TopicPartition{Topic: scope.Topic, Partition: partition}] {
				return nil, model.Refuse(model.Invalid, "topic %v has no partition %v", scope.Topic, partition)
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(row model.PositionRow) bool {
		return len(scopes) > 0 && !slices.ContainsFunc(scopes, func(s Scope) bool { return s.covers(row.TopicPartition) }) ||
			r.Strategy == Forget && row.Commit == nil
	})
	if len(rows) == 0 {
		return nil, model.Refuse(model.Invalid, "there are no positions to reset here")
	}
	return rows, nil
}

// lookUp returns the offsets that a strategy takes from outside the table. A nil offset is no position.
func (r Request) lookUp(ctx context.Context, client *kafka.Client, topicOffsets kafka.TopicOffsets) (_ map[model.TopicPartition]*int64, err error) {
	wanted := map[model.TopicPartition]*int64{}
	for _, move := range r.Moves {
		wanted[move.TopicPartition] = move.To
	}
	if r.at.IsZero() && r.Strategy != Datetime && r.Strategy != Group {
		return wanted, nil
	}
	var found map[model.TopicPartition]int64
	if r.Strategy != Group {
		found = client.OffsetsAt(ctx, topicOffsets, r.at)
	} else if found, err = client.Committed(ctx, r.group); err == nil && len(found) == 0 {
		err = model.InField(string(Group), model.Refuse(model.Invalid, "group %v has committed no offsets on this cluster; check its name", r.group))
	}
	for tp, offset := range found {
		wanted[tp] = &offset
	}
	return wanted, err
}

func (r Request) step(row model.PositionRow, wanted map[model.TopicPartition]*int64) (Step, error) {
	step := Step{Move: model.Move{TopicPartition: row.TopicPartition}, Bounds: row.Bounds}
	next, known := row.NextOffset()
	from := next
	if row.Commit != nil {
		step.From, from = &row.Commit.Offset, row.Commit.Offset
	}
	if r.Strategy == Forget || r.Strategy == File && wanted[row.TopicPartition] == nil {
		if step.Note = model.Say("The position is deleted"); row.Bounds != nil && row.Commit != nil {
			step.TopicID, step.ReadsFrom = row.Bounds.TopicID, &row.Bounds.Earliest
			step.count(next, known)
		}
		return step, nil
	}
	if row.Bounds == nil || row.Commit == nil && !known {
		return step, model.Refuse(model.Unavailable, "%v; leave it out of the reset, or try again later", row.Note)
	}

	log, to := *row.Bounds, r.number
	switch offset := wanted[row.TopicPartition]; {
	case r.Strategy == Current, r.Strategy == Group && offset == nil:
		if step.To, step.TopicID = &from, log.TopicID; row.Commit != nil {
			step.TopicID = row.Commit.TopicID
		}
		if r.Strategy == Group {
			step.Note = model.Say("Unchanged: the group has no offset here")
		}
		return step, nil
	case r.Strategy == Earliest:
		to = log.Earliest
	case r.Strategy == Latest:
		to = log.Latest
	case r.Strategy == Shift:
		to = from + min(r.number, math.MaxInt64-from)
	case offset != nil:
		to = *offset
	case r.Strategy != Offset:
		return step, model.Refuse(model.Unavailable, "its broker did not answer; try again later")
	}
	// A record written since the bounds were read is no reason to call a time clamped.
	clamped := min(max(to, log.Earliest), log.Latest)
	if clamped != to && r.at.IsZero() {
		step.Note = model.Say("Clamped: %v is outside the bounds", to)
	}
	step.To, step.ReadsFrom, step.TopicID = &clamped, &clamped, log.TopicID
	step.count(next, known)
	return step, nil
}

// count compares with where reading would have gone on, which for a position ahead of the log is the end.
func (s *Step) count(next int64, known bool) {
	if !known {
		next = s.Bounds.Latest
	}
	s.ReadAgain, s.Skipped = max(next-*s.ReadsFrom, 0), max(*s.ReadsFrom-next, 0)
}

// readAgain chooses the unfinished inbox entries that the step reads again, and reports whether it is a rewind.
func (s Step) readAgain(bus model.BusID) (store.InboxFilter, bool) {
	if s.From == nil || s.ReadsFrom == nil || *s.ReadsFrom >= *s.From {
		return store.InboxFilter{}, false
	}
	return store.InboxFilter{
		Bus: bus, Topic: s.Topic, Unfinished: true,
		Range: &store.OffsetRange{TopicID: s.TopicID, Partition: s.Partition, From: *s.ReadsFrom, Until: *s.From},
	}, true
}

// MeetsHashes reports whether an idempotent consumer would cancel what the plan reads again.
func (p Plan) MeetsHashes(directory *model.Directory, bus *model.Bus) bool {
	return slices.ContainsFunc(directory.ConsumersOf(bus.Group), func(c model.Consumer) bool {
		return c.Idempotent && slices.ContainsFunc(p, func(s Step) bool { return s.ReadAgain > 0 && c.Subscription(s.Topic) != nil })
	})
}
