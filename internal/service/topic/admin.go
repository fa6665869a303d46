package topic

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/service/reset"
	"tidemark/internal/store"
)

// Admin changes a cluster in one person's name, and journals what Kafka accepts.
type Admin struct {
	Cluster
	DB     *store.DB
	Author string
}

func (a Admin) journal(ctx context.Context, err error, phrase model.Phrase, details model.Details) error {
	if err != nil {
		return err
	}
	return store.Journal(context.WithoutCancel(ctx), a.DB, model.Event{
		Level: model.LevelInfo, Kind: model.EventKafka, Author: a.Author, Phrase: model.Say("%v (%v)", phrase, a.Title()), Details: details,
	})
}

func changed(field, before, after string) model.Details {
	return model.Details{Fields: []model.FieldChange{{Field: field, Before: before, After: after}}}
}

// CreateTopic creates a topic.
func (a Admin) CreateTopic(ctx context.Context, name string, partitions int32, replicas int16, settings []kafka.Setting) error {
	details := changed("partitions", "", fmt.Sprint(partitions))
	for _, setting := range settings {
		details.Fields = append(details.Fields, model.FieldChange{Field: setting.Name, After: setting.Value})
	}
	return a.journal(ctx, a.Client.CreateTopic(ctx, name, partitions, replicas, settings), model.Say("Created: %v", model.Say("topic %v", name)), details)
}

// GrowTopic gives a topic so many partitions in all.
func (a Admin) GrowTopic(ctx context.Context, name string, partitions int) error {
	topicOffsets, err := a.TopicOffsets(ctx, name)
	if err == nil {
		err = a.Client.GrowTopic(ctx, name, partitions)
	}
	return a.journal(ctx, err, model.Say("Changed: %v", model.Say("topic %v", name)), changed("partitions", fmt.Sprint(len(topicOffsets[name].Partitions)), fmt.Sprint(partitions)))
}

// SetTopicSetting changes one setting, or with an empty value resets it.
func (a Admin) SetTopicSetting(ctx context.Context, topic string, setting kafka.Setting) error {
	settings, err := a.Client.TopicSettings(ctx, topic)
	var before string
	if i := slices.IndexFunc(settings[topic], func(s kafka.Setting) bool { return s.Name == setting.Name }); i >= 0 {
		before = settings[topic][i].Value
	}
	if err == nil {
		err = a.Client.SetTopicSetting(ctx, topic, setting)
	}
	return a.journal(ctx, err, model.Say("Changed: %v", model.Say("topic %v", topic)), changed(setting.Name, before, setting.Value))
}

// DeleteTopic deletes a topic. The buses that read it keep their positions.
func (a Admin) DeleteTopic(ctx context.Context, name string) error {
	return a.journal(ctx, a.Client.DeleteTopic(ctx, name), model.Say("Deleted: %v", model.Say("topic %v", name)), model.Details{})
}

// Produce writes one message, and returns where it landed.
func (a Admin) Produce(ctx context.Context, tp model.TopicPartition, m model.Message) (_ model.TopicPartition, offset int64, _ error) {
	topicOffsets, err := a.TopicOffsets(ctx, tp.Topic)
	if err == nil && int(tp.Partition) >= len(topicOffsets[tp.Topic].Partitions) {
		err = model.InField("partition", model.Refuse(model.Invalid, "topic %v has no partition %v", tp.Topic, tp.Partition))
	}
	if err == nil {
		tp.Partition, offset, err = a.Client.Produce(ctx, tp, m)
	}
	return tp, offset, a.journal(ctx, err, model.Say("Message produced: %v, offset %v", tp.Title(), offset), model.Details{})
}

// ResetGroup commits a previewed plan for an inactive group.
func (a Admin) ResetGroup(ctx context.Context, name string, plan reset.Plan) error {
	group, err := a.Group(ctx, name)
	if err := cmp.Or(err, group.RequireInactive()); err != nil {
		return err
	}
	committed, err := a.Client.Committed(ctx, name)
	var moves []model.Move
	for _, step := range plan {
		if offset, found := committed[step.TopicPartition]; err == nil && (found != (step.From != nil) || found && offset != *step.From) {
			return model.Refuse(model.Conflict, "the position of %v has moved since the preview; look at a new one", step.Title())
		} else if step.To == nil {
			return model.Refuse(model.Invalid, "a group's offsets cannot be forgotten one by one; delete the group instead")
		}
		moves = append(moves, step.Move)
	}
	if err == nil {
		err = a.Client.CommitFor(ctx, name, moves)
	}
	return a.journal(ctx, err, model.Say("Kafka's offsets reset: %v", model.KafkaGroup(name).Title()), model.Details{Moves: moves})
}

// DeleteGroup deletes an inactive group with its offsets.
func (a Admin) DeleteGroup(ctx context.Context, name string) error {
	group, err := a.Group(ctx, name)
	if err = cmp.Or(err, group.RequireInactive()); err == nil {
		err = a.Client.DeleteGroup(ctx, name)
	}
	return a.journal(ctx, err, model.Say("Deleted: %v", model.KafkaGroup(name).Title()), model.Details{})
}
