package topic

import (
	"context"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// Topic is what a cluster says of one topic.
type Topic struct {
	Name string
	// Partitions is indexed by partition number. If it is empty, Problem says why.
	Partitions []Partition
	Problem    model.Phrase
	// Settings has the topic's own first. It is empty if the login may not read them.
	Settings []Setting
}

// Partition is one partition of a Topic.
type Partition struct {
	// Earliest is the first offset that is kept, and Latest the one that the next message will get.
	Earliest, Latest int64
	// Leader, Replicas and InSync are brokers' ids.
	Leader           int32
	Replicas, InSync []int32
	// Problem is set if the offsets are unknown, and says why.
	Problem model.Phrase
}

// Setting is one of a topic's settings, under Kafka's name for it.
type Setting struct {
	Name, Value string
	// Own is set if the topic overrides the broker's value.
	Own bool
}

// List describes the chosen topics of a cluster, sorted by name, without Kafka's internal ones. Any role may call it.
func (s *Service) List(ctx context.Context, actor model.Actor, cluster model.ClusterID, filter NameFilter) ([]Topic, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return nil, err
	}
	names, err := c.client.Topics(ctx)
	if err != nil {
		return nil, err
	}
	names = chooseByName(filter, names, func(name string) string { return name })
	if len(names) == 0 {
		return nil, nil
	}
	offsets, err := c.client.TopicOffsets(ctx, names)
	if err != nil {
		return nil, err
	}
	return c.describe(ctx, names, offsets), nil
}

// Describe returns one topic, which must exist. Any role may call it.
func (s *Service) Describe(ctx context.Context, actor model.Actor, cluster model.ClusterID, name string) (Topic, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return Topic{}, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return Topic{}, err
	}
	offsets, err := c.offsetsOf(ctx, name)
	if err != nil {
		return Topic{}, err
	}
	return c.describe(ctx, []string{name}, offsets)[0], nil
}

// describe adds the topics' settings to their offsets.
func (c connection) describe(ctx context.Context, names []string, offsets kafka.TopicOffsets) []Topic {
	settings, _ := c.client.TopicSettings(ctx, names...) // The rest is useful without the right to see them.
	topics := make([]Topic, len(names))
	for i, name := range names {
		topic := Topic{Name: name, Problem: problemOf(offsets[name].Err)}
		for _, p := range offsets[name].Partitions {
			topic.Partitions = append(topic.Partitions, Partition{
				Earliest: p.Earliest, Latest: p.Latest, Leader: p.Leader, Replicas: p.Replicas, InSync: p.InSync, Problem: problemOf(p.Err),
			})
		}
		for _, setting := range settings[name] {
			topic.Settings = append(topic.Settings, Setting(setting))
		}
		topics[i] = topic
	}
	return topics
}

func problemOf(err error) model.Phrase {
	if err == nil {
		return model.Phrase{}
	}
	return model.PhraseOf(err)
}

// NamesFor lists the topics that a consumer in the group could read. It connects with the group's login, which may
// differ from the cluster's, and so needs an administrator.
func (s *Service) NamesFor(ctx context.Context, actor model.Actor, group model.Group) ([]string, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return nil, err
	}
	directory, err := s.db.Directory(ctx)
	if err != nil {
		return nil, err
	}
	if directory.Cluster(group.Cluster) == nil {
		return nil, model.Refuse(model.Invalid, "choose a cluster first")
	}
	client, err := s.clients.ForGroup(directory, group)
	if err != nil {
		return nil, err
	}
	return client.Topics(ctx)
}
