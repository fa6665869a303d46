package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/templates"
	"tidemark/web/form"
)

func newDispatcher(w http.ResponseWriter, r *http.Request) error {
	blank := model.Dispatcher{TransportThreads: model.DefaultTransportThreads, ProcessingThreads: model.DefaultProcessingThreads}
	return render(w, r, templates.Dispatcher(form.DispatcherOf(blank)))
}

func (c *Console) dispatcher(w http.ResponseWriter, r *http.Request) error {
	_, dispatcher, err := entryAt(c, r, (*model.Directory).DispatcherByID)
	if err != nil {
		return err
	}
	return render(w, r, templates.Dispatcher(form.DispatcherOf(*dispatcher)))
}

func (c *Console) saveDispatcher(w http.ResponseWriter, r *http.Request) error {
	var f form.Dispatcher
	return submit(c, w, r, &f, c.Services.Directory.SaveDispatcher, "/consumers", func() (templ.Component, error) { return templates.Dispatcher(f), nil })
}
