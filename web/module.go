package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) modules(w http.ResponseWriter, r *http.Request) error {
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	handlers, err := c.Services.Directory.Handlers(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return render(w, r, templates.Modules(d, handlers.SQL, handlers.Go))
}

func newModule(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, templates.Module(form.ModuleOf(model.Module{Timeout: model.DefaultModuleTimeout})))
}

func (c *Console) module(w http.ResponseWriter, r *http.Request) error {
	_, module, err := entryAt(c, r, (*model.Directory).ModuleByID)
	if err != nil {
		return err
	}
	return render(w, r, templates.Module(form.ModuleOf(*module)))
}

func (c *Console) saveModule(w http.ResponseWriter, r *http.Request) error {
	var f form.Module
	return submit(c, w, r, &f, c.Services.Directory.SaveModule, "/modules", func() (templ.Component, error) { return templates.Module(f), nil })
}
