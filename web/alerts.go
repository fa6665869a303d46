package web

import (
	"cmp"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/service/alert"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

// alerts shows the open alerts and their settings, and on POST saves or tests those.
func (c *Console) alerts(w http.ResponseWriter, r *http.Request) error {
	var (
		view templates.AlertsView
		errs [3]error
	)
	settings, err := store.LoadAlertSettings(r.Context(), c.DB)
	view.Alerts, errs[0] = store.Alerts(r.Context(), c.DB)
	view.Failures, errs[1] = store.DeliveryFailures(r.Context(), c.DB)
	if view.On = settings.Channels() != nil; r.Method == http.MethodPost {
		errs[2] = form.Decode(&view.Form, r.PostForm)
	} else {
		view.Form = form.AlertsOf(settings)
	}
	if err := cmp.Or(err, cmp.Or(errs[:]...)); err != nil {
		return err
	}
	if r.Method == http.MethodPost {
		if settings, err = view.Form.Model(c.Keyring); err == nil && view.Form.Do == "test" {
			err = alert.SendTest(r.Context(), c.Keyring, settings)
			view.Tested = err == nil
		} else if err == nil {
			if err = alert.Save(r.Context(), c.DB, settings, author(r)); err == nil {
				return finish(w, r, r.URL.Path, model.Say("Saved: %v", settings.Title()))
			}
		}
	}
	if err != nil {
		return refuse(w, r, &view.Form, err, func() templ.Component { return templates.Alerts(view) })
	}
	return render(w, r, templates.Alerts(view))
}
