package api

import (
	"context"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/topic"
)

// ClusterAt is the address of a cluster.
type ClusterAt struct {
	Cluster string `path:"cluster"`
}

// TopicAt is the address of a topic.
type TopicAt struct {
	ClusterAt
	Topic string `path:"topic"`
}

func (a *API) clusterID(ctx context.Context, actor model.Actor, at ClusterAt) (model.ClusterID, error) {
	cluster, err := named(ctx, a, actor, at.Cluster, (*model.Directory).RequireCluster)
	if err != nil {
		return 0, err
	}
	return cluster.ID, nil
}

type clusterList struct {
	ClusterAt
	Contains string `query:"contains" doc:"Text that the name must have, in any case."`
	Paging
}

func (l clusterList) filter() topic.NameFilter {
	filter := topic.NameFilter{Contains: l.Contains}
	filter.Offset, filter.Limit = l.window()
	return filter
}

type kafkaTopic struct {
	Name       string         `json:"name"`
	Partitions []partition    `json:"partitions"`
	Settings   []topicSetting `json:"settings" doc:"Empty if the login may not read them."`
	Problem    *string        `json:"problem" doc:"Why the partitions are unknown."`
	SizeOnDisk
}

type partition struct {
	Partition int32   `json:"partition"`
	Earliest  *int64  `json:"earliest"`
	Latest    *int64  `json:"latest" doc:"The offset that the next message will get."`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	InSync    []int32 `json:"in_sync"`
	Problem   *string `json:"problem" doc:"Why the offsets are unknown."`
	SizeOnDisk
}

type topicSetting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Own   bool   `json:"own" doc:"Set if the topic overrides the broker's value."`
}

func topicOf(t topic.Topic) kafkaTopic {
	described := kafkaTopic{
		Name: t.Name, Partitions: make([]partition, len(t.Partitions)), Problem: lines.OrNull(t.Problem.String()),
		Settings:   each(t.Settings, func(s topic.Setting) topicSetting { return topicSetting{s.Name, s.Value, s.Own} }),
		SizeOnDisk: sizeOnDiskOf(t.Size),
	}
	for i, p := range t.Partitions {
		row := partition{Partition: int32(i), Leader: p.Leader, Replicas: orEmpty(p.Replicas), InSync: orEmpty(p.InSync), Problem: lines.OrNull(p.Problem.String())}
		row.SizeOnDisk = sizeOnDiskOf(p.Size)
		if p.Problem.IsZero() {
			row.Earliest, row.Latest = &p.Earliest, &p.Latest
		}
		described.Partitions[i] = row
	}
	return described
}

func (a *API) listTopics(ctx context.Context, actor model.Actor, in *clusterList) (page[kafkaTopic], error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return page[kafkaTopic]{}, err
	}
	topics, err := a.services.Topics.List(ctx, actor, cluster, in.filter())
	return pageOf(in.Paging, topics, topicOf), err
}

func (a *API) getTopic(ctx context.Context, actor model.Actor, in *TopicAt) (kafkaTopic, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return kafkaTopic{}, err
	}
	described, err := a.services.Topics.Describe(ctx, actor, cluster, in.Topic)
	return topicOf(described), err
}

type newTopic struct {
	ClusterAt
	Body struct {
		Name       string  `json:"name"`
		Partitions int64   `json:"partitions"`
		Replicas   *int64  `json:"replicas,omitempty" doc:"This and the fields below have the broker's defaults."`
		Cleanup    string  `json:"cleanup,omitempty" doc:"Kafka's cleanup.policy, such as delete or compact."`
		Retention  *string `json:"retention,omitempty" doc:"A length of time, such as 7d."`
	}
}

func (a *API) createTopic(ctx context.Context, actor model.Actor, in *newTopic) (outcome, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return outcome{}, err
	}
	spec := topic.Spec{Name: in.Body.Name, Partitions: in.Body.Partitions, Replicas: in.Body.Replicas, Cleanup: in.Body.Cleanup}
	if text := in.Body.Retention; text != nil {
		retention, ok := model.ParseSpan(*text)
		if !ok {
			return outcome{}, refuseField("retention", model.NotASpan(*text).String())
		}
		spec.Retention = &retention
	}
	return outcome{"Created: topic " + spec.Name}, a.services.Topics.Create(ctx, actor, cluster, spec)
}

type topicDeletion struct {
	TopicAt
	Confirm string `query:"confirm" required:"true" doc:"The topic's name again."`
}

func (a *API) deleteTopic(ctx context.Context, actor model.Actor, in *topicDeletion) (outcome, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return outcome{}, err
	}
	return outcome{"Deleted: topic " + in.Topic}, a.services.Topics.Delete(ctx, actor, cluster, in.Topic, in.Confirm)
}

type topicGrowth struct {
	TopicAt
	Body struct {
		Partitions int64 `json:"partitions" doc:"How many it is to have in all. Keys then go to other partitions than before."`
	}
}

func (a *API) growTopic(ctx context.Context, actor model.Actor, in *topicGrowth) (outcome, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return outcome{}, err
	}
	return outcome{"Saved: topic " + in.Topic}, a.services.Topics.Grow(ctx, actor, cluster, in.Topic, in.Body.Partitions)
}

type topicSettingChange struct {
	TopicAt
	Setting string `path:"setting" example:"retention.ms"`
	Body    struct {
		Value string `json:"value" doc:"An empty value goes back to the broker's."`
	}
}

func (a *API) changeTopicSetting(ctx context.Context, actor model.Actor, in *topicSettingChange) (outcome, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return outcome{}, err
	}
	changed, err := a.services.Topics.ChangeSetting(ctx, actor, cluster, in.Topic, in.Setting, in.Body.Value)
	if !changed {
		return outcome{"Nothing was changed."}, err
	}
	return outcome{"Saved: topic " + in.Topic}, err
}
