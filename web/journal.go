package web

import (
	"net/http"

	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) journal(w http.ResponseWriter, r *http.Request) error {
	var filter form.JournalFilter
	if err := form.Decode(&filter, r.URL.Query()); err != nil {
		return err
	}
	events, err := c.Services.Monitor.Journal(r.Context(), actorOf(r), filter.Model())
	if err != nil {
		return err
	}
	return render(w, r, templates.Journal(filter, events))
}
