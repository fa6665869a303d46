package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/service/reset"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

// askedReset reads the request that the reset form makes, if it makes one: from its address, or from an uploaded plan.
func askedReset(r *http.Request, f *form.Reset, groupID string) (*reset.Request, error) {
	if r.Method == http.MethodPost {
		file, _, err := r.FormFile("plan")
		if err != nil {
			return nil, model.Require("plan", false)
		}
		defer file.Close()
		moves, err := reset.ReadCSV(file, groupID)
		return &reset.Request{Strategy: reset.File, Moves: moves}, model.InField("plan", err)
	}
	if err := form.Decode(f, r.URL.Query()); err != nil || f.Strategy == "" {
		return nil, err
	}
	request, err := f.Request(viewerOf(r).Zone)
	return &request, cmp.Or(err, model.Require("plan", f.Strategy != reset.File))
}

func showReset(w http.ResponseWriter, r *http.Request, view *templates.ResetView, err error) error {
	if err != nil {
		return refuse(w, r, &view.Form, err, func() templ.Component { return templates.Reset(*view) })
	}
	return render(w, r, templates.Reset(*view))
}

func (c *Console) resetForm(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	d, bus, err := entryAt(c, r, (*model.Directory).BusByID)
	if err != nil {
		return err
	}
	state, err := store.LoadBusState(ctx, c.DB, bus.ID)
	if err != nil {
		return err
	}
	view := &templates.ResetView{
		Title: viewerOf(r).Language.Render(model.Say("Reset positions of bus %v", bus.Name)),
		URL:   templates.BusURL(bus.ID) + "/reset", Back: templates.BusURL(bus.ID), Running: state.Started || state.Run != 0,
	}
	table, err := position.Load(ctx, c.DB, d, bus)
	if err != nil {
		return err
	}
	view.Positions = table.PositionTable
	request, err := askedReset(r, &view.Form, bus.GroupID)
	if err == nil && view.Form.Undo != 0 {
		request, err = c.undoRequest(ctx, bus.ID, view.Form.Undo)
	}
	if err == nil && request != nil {
		view.Plan, err = reset.Preview(ctx, c.DB, c.Clients, d, bus, *request)
		view.MeetsHashes = view.Plan.MeetsHashes(d, bus)
	}
	return showReset(w, r, view, err)
}

func (c *Console) undoRequest(ctx context.Context, bus model.BusID, event int64) (*reset.Request, error) {
	events, err := store.Events(ctx, c.DB, model.JournalFilter{ID: event, Bus: bus, Kind: model.EventReset})
	if err != nil || len(events) == 0 || len(events[0].Details.Moves) == 0 {
		return nil, cmp.Or(err, model.Refuse(model.NotFound, "the journal has no such reset of this bus"))
	}
	return new(reset.Undo(events[0].Details.Moves)), nil
}

// previewedPlan reads back the plan that the preview page carried.
func previewedPlan(r *http.Request) (plan reset.Plan, err error) {
	if json.Unmarshal([]byte(r.PostFormValue("steps")), &plan) != nil || len(plan) == 0 {
		err = model.Refuse(model.Invalid, "the form cannot be read; open the page again")
	}
	return plan, err
}

func (c *Console) applyReset(w http.ResponseWriter, r *http.Request) error {
	id, idErr := pathID[model.BusID](r, "id")
	plan, err := previewedPlan(r)
	if err := cmp.Or(idErr, err); err != nil {
		return err
	}
	applier := reset.Applier{DB: c.DB, Bus: id, Author: author(r), ForgetHashes: r.PostFormValue("forget_hashes") != ""}
	if r.PostFormValue("do") == "interrupt" {
		err = applier.ApplyRunning(r.Context(), plan)
	} else {
		err = applier.Apply(r.Context(), plan)
	}
	if err != nil {
		return err
	}
	return finish(w, r, templates.BusURL(id), model.Say("The positions are reset."))
}

func (c *Console) exportReset(w http.ResponseWriter, r *http.Request) error {
	plan, err := previewedPlan(r)
	var text bytes.Buffer
	if err := cmp.Or(err, plan.WriteCSV(&text)); err != nil {
		return err
	}
	offerDownload(w, "text/csv; charset=utf-8", "reset-plan.csv")
	_, err = text.WriteTo(w)
	return err
}
