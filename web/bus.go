package web

import (
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/service/bus"
	"tidemark/templates"
	"tidemark/web/form"
)

// bus shows a bus. The first answer has only stored data, so that it comes at once even if Kafka is down.
// Kafka is asked by the refresh that follows, or for ?offsets in a browser without JavaScript.
func (c *Console) bus(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	span := templates.ChartSpan(r.URL.Query().Get("span"))
	view, err := c.Services.Buses.View(r.Context(), actorOf(r), id, bus.ViewOptions{
		AskKafka:    wantsFragment(r) || r.URL.Query().Has("offsets"),
		HistorySpan: span.Duration,
	})
	if err != nil {
		return err
	}
	return render(w, r, either(r, templates.Bus(view, span), templates.BusPage(view, span)))
}

func (c *Console) startBus(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	result, err := c.Services.Buses.Start(r.Context(), actorOf(r), id) // The page that follows says if there is no worker.
	if err != nil {
		return err
	}
	return goBackOrExplain(w, r, !result.WasStarted, model.Say("The bus was already started."))
}

func (c *Console) runBus(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	if err := c.Services.Buses.RequestRun(r.Context(), actorOf(r), id); err != nil {
		return err
	}
	return goBack(w, r)
}

func (c *Console) stopBus(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	changed, err := c.Services.Buses.Stop(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	return goBackOrExplain(w, r, changed, model.Say("The bus was already stopped."))
}

func (c *Console) acknowledgeWarning(w http.ResponseWriter, r *http.Request) error {
	warning, err := pathID[int64](r, "warning")
	if err != nil {
		return err
	}
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	changed, err := c.Services.Buses.AcknowledgeWarning(r.Context(), actorOf(r), id, warning)
	if err != nil {
		return err
	}
	return goBackOrExplain(w, r, changed, model.Say("The warning was already acknowledged."))
}

func (c *Console) busSettings(w http.ResponseWriter, r *http.Request) error {
	_, bus, err := entryAt(c, r, (*model.Directory).BusByID)
	if err != nil {
		return err
	}
	return render(w, r, templates.BusSettings(*bus, form.BusOf(*bus, viewerOf(r).Zone)))
}

func (c *Console) saveBus(w http.ResponseWriter, r *http.Request) error {
	_, stored, err := entryAt(c, r, (*model.Directory).BusByID)
	if err != nil {
		return err
	}
	var f form.Bus
	return submit(c, w, r, &f, c.Services.Directory.SaveBus, templates.BusURL(stored.ID), func() (templ.Component, error) {
		return templates.BusSettings(*stored, f), nil
	})
}
