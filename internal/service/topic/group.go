package topic

import (
	"context"
	"maps"
	"slices"

	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/service/reset"
)

// Group is a consumer group as Kafka knows it. It may be any program's.
type Group struct {
	Name, State string
	Members     []Member
	// Offsets has the group's committed offsets in Kafka, which are not Tidemark's positions: no bus reads by them.
	Offsets model.PositionTable
}

// Member is a member of a group, with the partitions that it has been given.
type Member struct {
	Client, Host string
	Partitions   []model.TopicPartition
}

// RequireInactive refuses a group that has members, since they would overwrite any change.
func (g Group) RequireInactive() error {
	if len(g.Members) > 0 {
		return model.Refuse(model.Conflict, "the group has members; stop its consumers first")
	}
	return nil
}

// Groups lists the chosen groups of a cluster, sorted by name, without their members or offsets. If a broker does
// not answer, the error comes with the groups of the others. Any role may call it.
func (s *Service) Groups(ctx context.Context, actor model.Actor, cluster model.ClusterID, filter NameFilter) ([]Group, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return nil, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return nil, err
	}
	listed, err := c.client.Groups(ctx)
	groups := make([]Group, len(listed))
	for i, group := range listed {
		groups[i] = Group{Name: group.Name, State: group.State}
	}
	return chooseByName(filter, groups, func(group Group) string { return group.Name }), err
}

// Group describes a group, and measures its lag as a bus's is measured. Any role may call it.
func (s *Service) Group(ctx context.Context, actor model.Actor, cluster model.ClusterID, name string) (Group, error) {
	if err := actor.Require(model.RoleViewer); err != nil {
		return Group{}, err
	}
	group, err := s.loadGroup(ctx, cluster, name)
	return group.Group, err
}

// loadedGroup is a Group with what is needed to change it.
type loadedGroup struct {
	Group
	connection connection
	table      *position.Table
}

func (s *Service) loadGroup(ctx context.Context, cluster model.ClusterID, name string) (loadedGroup, error) {
	if err := model.Require("name", name != ""); err != nil {
		return loadedGroup{}, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return loadedGroup{}, err
	}
	described, err := c.client.DescribeGroup(ctx, name)
	if err != nil {
		return loadedGroup{}, err
	}
	committed, err := c.client.Committed(ctx, name)
	if err != nil {
		return loadedGroup{}, err
	}
	// Kafka describes a group that never existed as Dead.
	if described.State == "Dead" && len(committed) == 0 {
		return loadedGroup{}, model.Refuse(model.NotFound, "cluster %v has no group %v", c.cluster.Name, name)
	}
	group := Group{Name: described.Name, State: described.State}
	partitions := slices.Collect(maps.Keys(committed))
	for _, member := range described.Members {
		group.Members = append(group.Members, Member{Client: member.Client, Host: member.Host, Partitions: member.Partitions})
		partitions = append(partitions, member.Partitions...)
	}
	table := position.TableOf(partitions, committed)
	table.AskWith(ctx, c.client)
	group.Offsets = table.PositionTable
	return loadedGroup{Group: group, connection: c, table: table}, nil
}

func (s *Service) loadInactiveGroup(ctx context.Context, cluster model.ClusterID, name string) (loadedGroup, error) {
	group, err := s.loadGroup(ctx, cluster, name)
	if err != nil {
		return loadedGroup{}, err
	}
	return group, group.RequireInactive()
}

// PreviewGroupReset works out what a reset would do to the offsets of a group that has no members. It changes
// nothing, but is a step towards ResetGroup, and so needs an operator too.
func (s *Service) PreviewGroupReset(ctx context.Context, actor model.Actor, cluster model.ClusterID, name string, request reset.Request) (reset.Plan, error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return nil, err
	}
	group, err := s.loadInactiveGroup(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	return reset.PlanFor(ctx, group.table, group.connection.client, model.KafkaGroup(name).Title(), request)
}

// ResetGroup commits a previewed plan for a group that has no members. It refuses the whole plan if any of its
// offsets has moved since the preview. It reports whether any offset has changed. It needs an operator.
func (s *Service) ResetGroup(ctx context.Context, actor model.Actor, cluster model.ClusterID, name string, plan reset.Plan) (changed bool, _ error) {
	if err := actor.Require(model.RoleOperator); err != nil {
		return false, err
	}
	group, err := s.loadInactiveGroup(ctx, cluster, name)
	if err != nil {
		return false, err
	}
	if err := plan.Check(group.Offsets, model.KafkaGroup(name).Title()); err != nil {
		return false, err
	}
	client := group.connection.client
	committed, err := client.Committed(ctx, name)
	if err != nil {
		return false, err
	}
	var moves []model.Move
	for _, step := range plan {
		if hasMoved(step.Move, committed) {
			return false, model.Refuse(model.Conflict, "the position of %v has moved since the preview; look at a new one", step.Title())
		}
		if step.To == nil {
			return false, model.Refuse(model.Invalid, "a group's offsets cannot be forgotten one by one; delete the group instead")
		}
		moves = append(moves, step.Move)
		changed = changed || step.From == nil || *step.From != *step.To
	}
	if !changed {
		return false, nil
	}
	if err := client.CommitFor(ctx, name, moves); err != nil {
		return false, err
	}
	phrase := model.Say("Kafka's offsets reset: %v", model.KafkaGroup(name).Title())
	return true, s.journal(ctx, actor, group.connection, phrase, model.Details{Moves: moves})
}

// hasMoved reports whether a partition's committed offset differs from the one that the move starts from.
func hasMoved(move model.Move, committed map[model.TopicPartition]int64) bool {
	offset, found := committed[move.TopicPartition]
	if move.From == nil {
		return found
	}
	return !found || offset != *move.From
}

// DeleteGroup deletes a group that has no members, with its offsets. It needs an administrator.
func (s *Service) DeleteGroup(ctx context.Context, actor model.Actor, cluster model.ClusterID, name string) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	group, err := s.loadInactiveGroup(ctx, cluster, name)
	if err != nil {
		return err
	}
	if err := group.connection.client.DeleteGroup(ctx, name); err != nil {
		return err
	}
	return s.journal(ctx, actor, group.connection, model.Say("Deleted: %v", model.KafkaGroup(name).Title()), model.Details{})
}
