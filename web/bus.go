package web

import (
	"context"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/control"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/service/monitor"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

const recentRuns, recentResets = 5, 3

// bus renders stored data at once. Kafka is asked by the refresh that follows, or for ?offsets without JavaScript.
func (c *Console) bus(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	report, err := monitor.Load(ctx, c.DB, id)
	if err != nil {
		return err
	}
	view := templates.BusView{BusReport: report.Buses[0], Directory: report.Directory}
	if view.Runs, err = store.RecentRuns(ctx, c.DB, id, recentRuns); err != nil {
		return err
	}
	if view.Resets, err = store.Events(ctx, c.DB, model.JournalFilter{Bus: id, Kind: model.EventReset, Limit: recentResets}); err != nil {
		return err
	}
	view.Span = templates.ChartSpan(r.URL.Query().Get("span"))
	if view.History, err = store.RecentSamples(ctx, c.DB, id, view.Span.Duration); err != nil {
		return err
	}
	table, err := position.Load(ctx, c.DB, view.Directory, &view.Bus)
	if err != nil {
		return err
	}
	if wantsFragment(r) || r.URL.Query().Has("offsets") {
		table.Ask(ctx, c.Clients, view.Directory, &view.Bus)
		table.AskAges(ctx, c.Clients, view.Directory, &view.Bus)
		table.FindOutsiders(ctx, c.Clients, view.Directory, &view.Bus)
	}
	view.Positions = table.PositionTable
	return render(w, r, either(r, templates.Bus(view), templates.BusPage(view)))
}

// steer does something to the bus in the address, then shows the page that asked for it.
func (c *Console) steer(w http.ResponseWriter, r *http.Request, do func(context.Context, *store.DB, model.BusID, string) error) error {
	id, err := pathID[model.BusID](r, "id")
	if err != nil {
		return err
	}
	if err := do(r.Context(), c.DB, id, author(r)); err != nil {
		return err
	}
	return goBack(w, r)
}

func (c *Console) startBus(w http.ResponseWriter, r *http.Request) error {
	return c.steer(w, r, control.Start)
}

func (c *Console) runBus(w http.ResponseWriter, r *http.Request) error {
	return c.steer(w, r, control.RequestRun)
}

func (c *Console) stopBus(w http.ResponseWriter, r *http.Request) error {
	return c.steer(w, r, func(ctx context.Context, db *store.DB, bus model.BusID, author string) error {
		_, err := control.Stop(ctx, db, bus, author)
		return err
	})
}

func (c *Console) acknowledgeWarning(w http.ResponseWriter, r *http.Request) error {
	warning, err := pathID[int64](r, "warning")
	if err != nil {
		return err
	}
	return c.steer(w, r, func(ctx context.Context, db *store.DB, bus model.BusID, author string) error {
		return control.Acknowledge(ctx, db, bus, warning, author)
	})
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
