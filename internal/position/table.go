package position

import (
	"context"
	"maps"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Table is the positions of the topics that a bus reads.
type Table struct {
	Rows []Row
	// Unreachable says why Kafka did not answer.
	Unreachable error

	// starts has each topic's start, which is earliest once the bus has begun it.
	starts       map[string]model.Start
	TopicOffsets kafka.TopicOffsets
}

// Load reads the stored side of a bus's table.
func Load(ctx context.Context, q store.Querier, directory *model.Directory, bus *model.Bus) (*Table, error) {
	readings, err := store.Readings(ctx, q, *bus)
	if err != nil {
		return nil, err
	}
	return NewTable(directory, bus, readings[0]), nil
}

// NewTable is Load for what has already been read.
func NewTable(directory *model.Directory, bus *model.Bus, stored store.Reading) *Table {
	t := &Table{starts: map[string]model.Start{}}
	for _, consumer := range directory.ConsumersOf(bus.Group) {
		for _, subscription := range consumer.Topics {
			if t.starts[subscription.Topic] = subscription.Start; slices.Contains(stored.Begun, subscription.Topic) {
				t.starts[subscription.Topic] = model.StartEarliest
			}
		}
	}
	names := map[model.TopicPartition]string{}
	for _, reader := range stored.Readers {
		if consumer := directory.ConsumerByID(reader.Consumer); consumer != nil {
			names[reader.TopicPartition] = consumer.Name
		}
	}
	for _, commit := range stored.Commits {
		if _, read := t.starts[commit.Topic]; read {
			t.Rows = append(t.Rows, Row{TopicPartition: commit.TopicPartition, Commit: &commit, State: StateNotAsked, Reader: names[commit.TopicPartition]})
		}
	}
	t.addRows(nil)
	return t
}

// TableOf makes a table of offsets that are kept elsewhere, for the topics of some partitions.
func TableOf(partitions []model.TopicPartition, offsets map[model.TopicPartition]int64) *Table {
	t := &Table{starts: map[string]model.Start{}}
	for _, tp := range partitions {
		t.starts[tp.Topic] = model.StartEarliest
	}
	for tp, offset := range offsets {
		t.Rows = append(t.Rows, Row{TopicPartition: tp, Commit: &model.Commit{TopicPartition: tp, Position: model.Position{Offset: offset}}})
	}
	t.addRows(nil)
	return t
}

// addRows gives every partition that Kafka knows a row, and every topic at least one.
func (t *Table) addRows(topicOffsets kafka.TopicOffsets) {
	t.Rows = slices.DeleteFunc(t.Rows, func(r Row) bool { return r.Partition == WholeTopic })
	present, topics := map[model.TopicPartition]bool{}, map[string]bool{}
	for _, row := range t.Rows {
		present[row.TopicPartition], topics[row.Topic] = true, true
	}
	for topic := range t.starts {
		for partition := range topicOffsets[topic].Partitions {
			if tp := (model.TopicPartition{Topic: topic, Partition: int32(partition)}); !present[tp] {
				t.Rows = append(t.Rows, Row{TopicPartition: tp})
			}
		}
		if !topics[topic] && len(topicOffsets[topic].Partitions) == 0 {
			t.Rows = append(t.Rows, Row{TopicPartition: model.TopicPartition{Topic: topic, Partition: WholeTopic}, State: StateNotAsked})
		}
	}
	slices.SortFunc(t.Rows, func(a, b Row) int { return a.Compare(b.TopicPartition) })
}

// Ask adds Kafka's side. It comes after Load so that a running bus never seems ahead of the log.
func (t *Table) Ask(ctx context.Context, clients *kafka.Clients, directory *model.Directory, bus *model.Bus) {
	if client, err := clients.ForBus(directory, bus); err != nil {
		t.fail(err)
	} else {
		t.AskWith(ctx, client)
	}
}

func (t *Table) fail(err error) {
	t.Unreachable = err
	for i := range t.Rows {
		t.Rows[i].State, t.Rows[i].Note = StateUnknown, model.Say("Bounds unknown")
	}
}

// AskWith is Ask with a client that is already there.
func (t *Table) AskWith(ctx context.Context, client *kafka.Client) { AskTogether(ctx, client, t) }

// AskTogether is AskWith for several tables, with the requests of one.
func AskTogether(ctx context.Context, client *kafka.Client, tables ...*Table) {
	topics := map[string]model.Start{}
	for _, t := range tables {
		maps.Copy(topics, t.starts)
	}
	topicOffsets, err := client.TopicOffsets(ctx, slices.Collect(maps.Keys(topics)))
	for _, t := range tables {
		if err != nil {
			t.fail(err)
		} else {
			t.measure(ctx, client, topicOffsets)
		}
	}
}

func (t *Table) measure(ctx context.Context, client *kafka.Client, topicOffsets kafka.TopicOffsets) {
	t.TopicOffsets = topicOffsets
	t.addRows(topicOffsets)
	starts := map[string]map[int32]int64{}
	for topic, start := range t.starts {
		starts[topic] = client.Starts(ctx, topicOffsets, topic, start)
	}
	for i := range t.Rows {
		row := &t.Rows[i]
		switch topic := topicOffsets[row.Topic]; {
		case topic.Missing():
			row.State, row.Note = StateMissing, model.Say("The topic is missing")
		case topic.Err != nil:
			row.State, row.Note = StateUnknown, model.Say("Bounds unknown: %v", topic.Err)
		case row.Partition == WholeTopic || int(row.Partition) >= len(topic.Partitions):
			row.State, row.Note = StateMissing, model.Say("The partition is missing")
		case topic.Partitions[row.Partition].Err != nil:
			row.State, row.Note = StateUnknown, model.Say("Bounds unknown: %v", topic.Partitions[row.Partition].Err)
		default:
			var start *int64
			if offset, known := starts[row.Topic][row.Partition]; known {
				start = &offset
			}
			row.measure(topic.Partitions[row.Partition].Bounds, start)
		}
	}
}

// FindOutsiders marks the partitions that the group has given to a member which has not claimed them here.
func (t *Table) FindOutsiders(ctx context.Context, clients *kafka.Clients, directory *model.Directory, bus *model.Bus) {
	if t.Unreachable != nil || !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Reader == "" }) {
		return
	}
	client, err := clients.ForBus(directory, bus)
	if err != nil {
		return
	}
	owners, _ := client.Owners(ctx, bus.GroupID) // Without the right to describe the group, the table is still useful.
	for i := range t.Rows {
		if row := &t.Rows[i]; row.Reader == "" {
			row.Outsider = owners[row.TopicPartition]
		}
	}
}

// Lag adds up the rows. It is nil if no row's lag is known, and partial if some are not.
func (t *Table) Lag() (total *int64, partial bool) {
	var sum int64
	for _, row := range t.Rows {
		if row.Lag == nil {
			partial = true
			continue
		}
		sum, total = sum+*row.Lag, &sum
	}
	return total, partial
}
