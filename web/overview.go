package web

import (
	"net/http"

	"tidemark/templates"
)

func (c *Console) overview(w http.ResponseWriter, r *http.Request) error {
	report, err := c.Services.Monitor.Report(r.Context(), actorOf(r), 0)
	if err != nil {
		return err
	}
	return render(w, r, either(r, templates.Overview(report), templates.OverviewPage(report)))
}
