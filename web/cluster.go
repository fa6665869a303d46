package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) clusters(w http.ResponseWriter, r *http.Request) error {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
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
	return submit(c, w, r, &f, c.Services.Directory.SaveCluster, "/clusters", func() (templ.Component, error) {
		if f.Do != "test" {
			return templates.Cluster(f, nil), nil
		}
		diagnoses, err := c.testConnection(r, &f)
		if refusal, ok := errors.AsType[*model.Error](err); ok {
			f.Errors = form.ErrorsOf(refusal, model.Phrase{})
			return templates.Cluster(f, nil), nil
		}
		return templates.Cluster(f, diagnoses), err
	})
}

// testConnection tries the form as it is typed, saved or not. If it cannot be read, nothing is connected to,
// and every mistake in it is reported at once.
func (c *Console) testConnection(r *http.Request, f *form.Cluster) ([]model.Diagnosis, error) {
	cluster, typingErr := f.Model()
	if typingErr != nil {
		return nil, model.All(typingErr, directory.CheckParameters(cluster.Parameters))
	}
	return c.Services.Directory.TestConnection(r.Context(), actorOf(r), cluster)
}
