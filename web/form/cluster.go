package form

import (
	"strings"
	"unicode"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// Cluster is the cluster form.
type Cluster struct {
	Head
	Name       string     `schema:"name"`
	Nodes      string     `schema:"nodes"`
	Parameters Parameters `schema:"parameters"`
}

// ClusterOf fills the form.
func ClusterOf(c model.Cluster) Cluster {
	return Cluster{
		Head: Head{ID: int64(c.ID), Version: directory.VersionOf(c)},
		Name: c.Name, Nodes: strings.Join(c.Nodes, "\n"), Parameters: parametersOf(c.Parameters),
	}
}

// Model takes nodes one a line, or as bootstrap.servers lists them.
func (f *Cluster) Model() (c model.Cluster, err error) {
	c = model.Cluster{ID: model.ClusterID(f.ID), Name: strings.TrimSpace(f.Name)}
	c.Nodes = strings.FieldsFunc(f.Nodes, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	c.Parameters, err = f.Parameters.Model()
	return c, model.All(model.InField("nodes", model.ValidateNodes(c.Nodes)), err)
}

// Prepare implements Preparer.
func (f *Cluster) Prepare(seal SealFunc) error {
	f.Parameters = f.Parameters.applyButton(f.Do)
	return f.Parameters.conceal(seal)
}
