package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) settings(w http.ResponseWriter, r *http.Request) error {
	settings, err := c.Services.Directory.Settings(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return render(w, r, templates.Settings(form.SettingsOf(settings)))
}

func (c *Console) saveSettings(w http.ResponseWriter, r *http.Request) error {
	var f form.Settings
	return submit(c, w, r, &f, c.Services.Directory.SaveSettings, "/settings", func() (templ.Component, error) { return templates.Settings(f), nil })
}

func (c *Console) exportDirectory(w http.ResponseWriter, r *http.Request) error {
	file, err := c.Services.Directory.Export(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	offerDownload(w, "application/yaml", "exchange.yaml")
	return file.Write(w)
}
