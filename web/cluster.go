package web

import (
	"context"
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) clusters(w http.ResponseWriter, r *http.Request) error {
	d, err := c.DB.Directory(r.Context())
	if err != nil {
		return err
	}
	return render(w, r, templates.Clusters(d))
}

func newCluster(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, templates.Cluster(form.Cluster{}, nil))
}

func (c *Console) cluster(w http.ResponseWriter, r *http.Request) error {
	_, cluster, err := entryAt(c, r, (*model.Directory).ClusterByID)
	if err != nil {
		return err
	}
	return render(w, r, templates.Cluster(form.ClusterOf(*cluster), nil))
}

func (c *Console) saveCluster(w http.ResponseWriter, r *http.Request) error {
	var f form.Cluster
	return submit(c, w, r, &f, directory.Editor.SaveCluster, "/clusters", func() (templ.Component, error) {
		if f.Do != "test" {
			return templates.Cluster(f, nil), nil
		}
		diagnoses, err := c.testConnection(r.Context(), &f)
		if refusal, ok := errors.AsType[*model.Error](err); ok {
			f.Errors, err = form.ErrorsOf(refusal, model.Phrase{}), nil
		}
		return templates.Cluster(f, diagnoses), err
	})
}

// testConnection tries the form as it is typed, saved or not.
func (c *Console) testConnection(ctx context.Context, f *form.Cluster) ([]kafka.Diagnosis, error) {
	cluster, err := f.Model()
	errs := []error{err}
	for _, parameter := range cluster.Parameters {
		if parameter.Sealed == nil {
			errs = append(errs, model.Under("parameters", kafka.CheckParameter(parameter)))
		}
	}
	if err := model.All(errs...); err != nil {
		return nil, err
	}
	settings, err := kafka.Unseal(c.Keyring, cluster.Nodes, cluster.Parameters)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "%v", err)
	}
	d, err := c.DB.Directory(ctx)
	if err != nil {
		return nil, err
	}
	var needs kafka.Needs
	for _, bus := range d.Buses {
		if d.Cluster(bus.Cluster).ID == cluster.ID {
			needs.Groups, needs.Topics = append(needs.Groups, bus.GroupID), append(needs.Topics, d.TopicsOf(bus.Group)...)
		}
	}
	return settings.Diagnose(ctx, needs), nil
}
