package web

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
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

// showAnswer renders a page whose content must be asked of Kafka or of a schema registry. A browser that runs scripts
// gets the frame at once, with a nil answer, and then fetches the answer. Any other waits for both. A refusal shows in
// place of the answer, so that another cluster can be chosen while this one is down.
func showAnswer(w http.ResponseWriter, r *http.Request, frame func(answer templ.Component) templ.Component, ask func() (templ.Component, error)) error {
	// Only the console's script sets this cookie. The page offers "wait" in case scripts have been turned off since.
	runsScripts := cookie(r, "zone") != ""
	if runsScripts && !wantsFragment(r) && !r.URL.Query().Has("wait") {
		return render(w, r, frame(nil))
	}
	answer, err := ask()
	status := http.StatusOK
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		answer = templates.Refusal(refusal.Phrase)
		if refusal.Code == model.Unavailable {
			answer = templates.Outage(refusal.Phrase)
		}
		if refusal.Code == model.NotFound && !wantsFragment(r) {
			status = http.StatusNotFound
		}
	} else if err != nil {
		return err
	}
	return renderStatus(w, r, status, either(r, answer, frame(answer)))
}

// isOutage reports whether an error says that Kafka or a registry could not answer.
func isOutage(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Code == model.Unavailable
}
