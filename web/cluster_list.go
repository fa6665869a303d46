package web

import (
	"cmp"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/templates"
	"tidemark/web/form"
)

// clusterList reads the filter of a list that Kafka gives, and chooses the cluster: the filter's, or else the first.
func (c *Console) clusterList(r *http.Request) (templates.ClusterList, error) {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return templates.ClusterList{}, err
	}
	list := templates.ClusterList{Directory: d}
	if err := form.Decode(&list.Filter, r.URL.Query()); err != nil {
		return list, err
	}
	if len(d.Clusters) > 0 {
		list.Cluster = *cmp.Or(d.ClusterByID(list.Filter.Cluster), &d.Clusters[0])
	}
	return list, nil
}

// showClusterList is showAnswer for a page that chooses among the clusters. It asks nothing if there is none.
func (c *Console) showClusterList(w http.ResponseWriter, r *http.Request,
	frame func(templates.ClusterList, templ.Component) templ.Component, ask func(templates.ClusterList) (templ.Component, error),
) error {
	list, err := c.clusterList(r)
	if err != nil {
		return err
	}
	if list.Cluster.ID == 0 {
		return render(w, r, frame(list, nil))
	}
	return showAnswer(w, r,
		func(answer templ.Component) templ.Component { return frame(list, answer) },
		func() (templ.Component, error) { return ask(list) })
}
