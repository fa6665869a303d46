package store

import (
	"context"

	"tidemark/internal/model"
)

func listClusters(ctx context.Context, q Querier) ([]model.Cluster, error) {
	return list(ctx, q, func(c *model.Cluster) []any { return []any{&c.ID, &c.Name, &c.Nodes, &c.Parameters} },
		`select id, name, nodes, parameters from tidemark.clusters order by name`)
}

// SaveCluster inserts or updates a cluster.
func SaveCluster(ctx context.Context, q Querier, c model.Cluster) error {
	if c.ID == 0 {
		return exec(ctx, q, `insert into tidemark.clusters (name, nodes, parameters) values ($1, $2, $3)`,
			c.Name, c.Nodes, storable(c.Parameters))
	}
	return exec(ctx, q, `update tidemark.clusters set name = $2, nodes = $3, parameters = $4 where id = $1`,
		c.ID, c.Name, c.Nodes, storable(c.Parameters))
}

// DeleteCluster removes a cluster that no bus uses.
func DeleteCluster(ctx context.Context, q Querier, c model.Cluster) error {
	return exec(ctx, q, `delete from tidemark.clusters where id = $1`, c.ID)
}
