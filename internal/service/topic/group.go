package topic

import (
	"context"
	"maps"
	"slices"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/position"
)

// Group is a Kafka group with its own committed offsets, which are not Tidemark's positions.
type Group struct {
	kafka.Group
	Offsets *position.Table
}

// Group describes a group, and measures its offsets as a bus's positions are measured.
func (c Cluster) Group(ctx context.Context, name string) (group Group, err error) {
	if group.Group, err = c.Client.DescribeGroup(ctx, name); err != nil {
		return group, err
	}
	committed, err := c.Client.Committed(ctx, name)
	if err != nil {
		return group, err
	}
	if group.State == "Dead" && len(committed) == 0 {
		return group, model.Refuse(model.NotFound, "cluster %v has no group %v", c.Name, name)
	}
	partitions := slices.Collect(maps.Keys(committed))
	for _, member := range group.Members {
		partitions = append(partitions, member.Partitions...)
	}
	group.Offsets = position.TableOf(partitions, committed)
	group.Offsets.AskWith(ctx, c.Client)
	return group, nil
}

// RequireInactive refuses a group that has members, since they would overwrite any change.
func (g Group) RequireInactive() error {
	if len(g.Members) > 0 {
		return model.Refuse(model.Conflict, "the group has members; stop its consumers first")
	}
	return nil
}
