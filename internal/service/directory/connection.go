package directory

import (
	"context"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// TestConnection connects to each node of a cluster, saved or not, and reports how far it got. For a saved cluster it
// also checks that the login may read the topics and join the groups of its buses. Only an administrator may call it.
func (s *Service) TestConnection(ctx context.Context, actor model.Actor, cluster model.Cluster) ([]model.Diagnosis, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return nil, err
	}
	nodesErr := model.InField("nodes", model.ValidateNodes(cluster.Nodes))
	if err := model.All(nodesErr, CheckParameters(cluster.Parameters)); err != nil {
		return nil, err
	}
	settings, err := kafka.Unseal(s.keyring, cluster.Nodes, cluster.Parameters)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "%v", err)
	}
	d, err := s.db.Directory(ctx)
	if err != nil {
		return nil, err
	}
	var needs kafka.Needs
	for _, bus := range d.Buses {
		if d.Cluster(bus.Cluster).ID == cluster.ID {
			needs.Groups = append(needs.Groups, bus.GroupID)
			needs.Topics = append(needs.Topics, d.TopicsOf(bus.Group)...)
		}
	}
	return settings.Diagnose(ctx, needs), nil
}
