package web

import (
	"net/http"

	"tidemark/internal/service/monitor"
	"tidemark/templates"
)

func (c *Console) overview(w http.ResponseWriter, r *http.Request) error {
	report, err := monitor.Load(r.Context(), c.DB, 0)
	if err != nil {
		return err
	}
	return render(w, r, either(r, templates.Overview(report), templates.OverviewPage(report)))
}
