package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/service/directory"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) settings(w http.ResponseWriter, r *http.Request) error {
	settings, err := store.LoadSettings(r.Context(), c.DB)
	if err != nil {
		return err
	}
	return render(w, r, templates.Settings(form.SettingsOf(settings)))
}

func (c *Console) saveSettings(w http.ResponseWriter, r *http.Request) error {
	var f form.Settings
	return submit(c, w, r, &f, directory.Editor.SaveSettings, "/settings", func() (templ.Component, error) { return templates.Settings(f), nil })
}

func (c *Console) exportDirectory(w http.ResponseWriter, r *http.Request) error {
	d, err := c.DB.Directory(r.Context())
	if err != nil {
		return err
	}
	offerDownload(w, "application/yaml", "exchange.yaml")
	return directory.Export(d).Write(w)
}
