package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/form"
	"tidemark/internal/model"
	"tidemark/internal/position"
	"tidemark/internal/reset"
	"tidemark/internal/store"
	"tidemark/templates"
)

// showReset renders the reset form, with a preview if ask gives a request.
func (c *Console) showReset(w http.ResponseWriter, r *http.Request, ask func(*templates.ResetView) (*reset.Request, error)) error {
	ctx := r.Context()
	d, bus, err := entryAt(c, r, (*model.Directory).BusByID)
	if err != nil {
		return err
	}
	view := &templates.ResetView{Bus: *bus}
	if view.Positions, err = position.Load(ctx, c.DB, d, bus); err != nil {
		return err
	}
	if view.State, err = store.LoadBusState(ctx, c.DB, bus.ID); err != nil {
		return err
	}
	request, err := ask(view)
	if err == nil && request != nil {
		view.Plan, err = reset.Preview(ctx, c.DB, c.Clients, d, bus, *request)
		view.MeetsHashes = view.Plan.MeetsHashes(d, bus)
	}
	if err != nil {
		return refuse(w, r, &view.Form, err, func() templ.Component { return templates.Reset(*view) })
	}
	return render(w, r, templates.Reset(*view))
}

func (c *Console) resetForm(w http.ResponseWriter, r *http.Request) error {
	return c.showReset(w, r, func(view *templates.ResetView) (*reset.Request, error) {
		f := &view.Form
		if err := form.Decode(f, r.URL.Query()); err != nil || f.Strategy == "" && f.Undo == 0 {
			return nil, err
		}
		if f.Undo == 0 {
			request, err := f.Request(viewerOf(r).Zone)
			return &request, cmp.Or(err, model.Require("plan", f.Strategy != reset.File))
		}
		events, err := store.Events(r.Context(), c.DB, store.JournalFilter{ID: f.Undo, Bus: view.Bus.ID, Kind: model.EventReset})
		if err == nil && (len(events) == 0 || len(events[0].Details.Moves) == 0) {
			err = model.Refuse(model.NotFound, "the journal has no such reset of this bus")
		}
		if err != nil {
			return nil, err
		}
		return new(reset.Undo(events[0].Details.Moves)), nil
	})
}

func (c *Console) previewUpload(w http.ResponseWriter, r *http.Request) error {
	return c.showReset(w, r, func(view *templates.ResetView) (*reset.Request, error) {
		file, _, err := r.FormFile("plan")
		if err != nil {
			return nil, model.Require("plan", false)
		}
		defer file.Close()
		moves, err := reset.ReadCSV(file, view.Bus.GroupID)
		return &reset.Request{Strategy: reset.File, Moves: moves}, model.InField("plan", err)
	})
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
