package api

import (
	"cmp"
	"context"

	"tidemark/internal/lines"
	"tidemark/internal/model"
	"tidemark/internal/service/reset"
	"tidemark/internal/service/topic"
)

// GroupAt is the address of a Kafka group.
type GroupAt struct {
	ClusterAt
	Group string `path:"group"`
}

// KafkaGroup is a consumer group in a list.
type KafkaGroup struct {
	Name  string `json:"name"`
	State string `json:"state" doc:"Kafka's own, such as Stable or Empty."`
}

func groupOf(g topic.Group) KafkaGroup { return KafkaGroup{g.Name, g.State} }

func (a *API) listGroups(ctx context.Context, actor model.Actor, in *clusterList) (page[KafkaGroup], error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return page[KafkaGroup]{}, err
	}
	groups, err := a.services.Topics.Groups(ctx, actor, cluster, in.filter())
	return pageOf(in.Paging, groups, groupOf), err
}

type groupDetails struct {
	KafkaGroup
	Members []member         `json:"members"`
	Offsets []lines.Position `json:"offsets" doc:"Kafka's committed offsets. No bus reads by them."`
}

type member struct {
	Client     string                 `json:"client"`
	Host       string                 `json:"host"`
	Partitions []model.TopicPartition `json:"partitions"`
}

func (a *API) getGroup(ctx context.Context, actor model.Actor, in *GroupAt) (groupDetails, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return groupDetails{}, err
	}
	group, err := a.services.Topics.Group(ctx, actor, cluster, in.Group)
	members := each(group.Members, func(m topic.Member) member { return member{m.Client, m.Host, orEmpty(m.Partitions)} })
	return groupDetails{groupOf(group), members, each(group.Offsets.Rows, lines.PositionOf)}, err
}

func (a *API) deleteGroup(ctx context.Context, actor model.Actor, in *GroupAt) (outcome, error) {
	cluster, err := a.clusterID(ctx, actor, in.ClusterAt)
	if err != nil {
		return outcome{}, err
	}
	return deleted(model.KafkaGroup(in.Group)), a.services.Topics.DeleteGroup(ctx, actor, cluster, in.Group)
}

type groupReset struct {
	GroupAt
	Body resetRequest
}

func (a *API) previewGroupReset(ctx context.Context, actor model.Actor, in *groupReset) (resetPreview, error) {
	cluster, clusterErr := a.clusterID(ctx, actor, in.ClusterAt)
	request, requestErr := in.Body.model(in.Group)
	if err := cmp.Or(clusterErr, requestErr); err != nil {
		return resetPreview{}, err
	}
	plan, err := a.services.Topics.PreviewGroupReset(ctx, actor, cluster, in.Group, request)
	return planOwner{Cluster: cluster, Group: in.Group}.preview(reset.Preview{Plan: plan}, err)
}

type applyGroupReset struct {
	GroupAt
	Body struct {
		Plan string `json:"plan" doc:"The plan of a preview."`
	}
}

func (a *API) applyGroupReset(ctx context.Context, actor model.Actor, in *applyGroupReset) (outcome, error) {
	cluster, clusterErr := a.clusterID(ctx, actor, in.ClusterAt)
	plan, planErr := planOwner{Cluster: cluster, Group: in.Group}.unpack(in.Body.Plan)
	if err := cmp.Or(clusterErr, planErr); err != nil {
		return outcome{}, err
	}
	changed, err := a.services.Topics.ResetGroup(ctx, actor, cluster, in.Group, plan)
	if !changed {
		return outcome{"The group was already at these offsets."}, err
	}
	return outcome{"Kafka's offsets are reset."}, err
}
