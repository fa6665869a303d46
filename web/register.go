package web

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/service/reset"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) registerView(r *http.Request) (view templates.RegisterView, filter model.RegisterFilter, err error) {
	if err := form.Decode(&view.Filter, r.URL.Query()); err != nil {
		return view, filter, err
	}
	if filter, err = view.Filter.Model(viewerOf(r).Zone); err == nil {
		view.Directory, err = c.DB.Directory(r.Context())
	}
	return view, filter, err
}

func (c *Console) register(w http.ResponseWriter, r *http.Request) error {
	view, filter, err := c.registerView(r)
	if err != nil {
		return err
	}
	filter.Offset, filter.Limit = view.Filter.Window()
	err = store.EachRegisterRow(r.Context(), c.DB, filter, func(row model.RegisterRow) error {
		if view.Directory.BusByID(row.Bus) != nil {
			view.Rows = append(view.Rows, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return render(w, r, templates.Register(view))
}

// inert keeps a spreadsheet from running a name as a formula.
func inert(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}

func (c *Console) registerCSV(w http.ResponseWriter, r *http.Request) error {
	view, filter, err := c.registerView(r)
	if err != nil {
		return err
	}
	offerDownload(w, "text/csv; charset=utf-8", "register.csv")
	// Without the byte order mark, Excel misreads Cyrillic names.
	fmt.Fprint(w, "\uFEFFperiod,bus,cluster,group_id,topic,partition,position,set_at\n")
	file := csv.NewWriter(w)
	err = store.EachRegisterRow(withoutPageTimeout(r), c.DB, filter, func(row model.RegisterRow) error {
		bus := cmp.Or(view.Directory.BusByID(row.Bus), &model.Bus{})
		return file.Write([]string{
			row.Period.UTC().Format(time.RFC3339), inert(bus.Name), inert(bus.Cluster), inert(bus.GroupID), inert(row.Topic),
			fmt.Sprint(row.Partition), fmt.Sprint(row.Offset), row.SetAt.UTC().Format(time.RFC3339Nano),
		})
	})
	if file.Flush(); err != nil {
		c.abortDownload(err)
	}
	return nil
}

// registerRow shows one row, and on POST edits or deletes it.
func (c *Console) registerRow(w http.ResponseWriter, r *http.Request) error {
	var f form.RegisterRow
	_, bus, err := entryAt(c, r, (*model.Directory).BusByID)
	if err := cmp.Or(err, r.ParseForm(), form.Decode(&f, r.Form)); err != nil {
		return err
	}
	key := f.Key(bus.ID)
	var row model.RegisterRow
	filter := model.RegisterFilter{Bus: bus.ID, Topic: key.Topic, Partition: &key.Partition, From: key.Period, Until: key.Period}
	if err := store.EachRegisterRow(r.Context(), c.DB, filter, func(found model.RegisterRow) error { row = found; return nil }); err != nil {
		return err
	} else if row.Bus == 0 {
		return model.ErrDeletedMeanwhile
	}
	state, err := store.LoadBusState(r.Context(), c.DB, bus.ID)
	if err != nil {
		return err
	}
	show := func() templ.Component { return templates.RegisterRow(*bus, row, f, state.Started || state.Run != 0) }
	if r.Method != http.MethodPost {
		f.Seen, f.Position = row.Offset, fmt.Sprint(row.Offset)
		return render(w, r, show())
	}
	position, err := f.NewPosition()
	if err == nil {
		err = reset.Applier{DB: c.DB, Bus: bus.ID, Author: author(r)}.EditRow(r.Context(), key, f.Seen, position)
	}
	if err != nil {
		return refuse(w, r, &f, err, show)
	}
	return finish(w, r, fmt.Sprint("/register?bus=", bus.ID), model.Say("The register is changed."))
}
