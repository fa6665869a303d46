package web

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/payload/outline"
	"tidemark/internal/service/outbox"
	"tidemark/templates"
	"tidemark/web/form"
)

func outboxFilter(r *http.Request) (typed form.OutboxFilter, _ model.OutboxFilter, _ error) {
	if err := form.Decode(&typed, r.URL.Query()); err != nil {
		return typed, model.OutboxFilter{}, err
	}
	filter, err := typed.Model()
	return typed, filter, err
}

// outbox shows one producer's messages, and the first producer's if none is named.
func (c *Console) outbox(w http.ResponseWriter, r *http.Request) error {
	typed, filter, err := outboxFilter(r)
	if err != nil {
		return err
	}
	view := templates.OutboxView{Filter: typed}
	if view.Directory, err = c.Services.Directory.Load(r.Context(), actorOf(r)); err != nil {
		return err
	}
	if len(view.Directory.Producers) == 0 {
		return render(w, r, templates.OutboxPage(view))
	}
	if filter.Bus == 0 {
		filter.Bus = view.Directory.Producers[0].ID
		view.Filter.Bus = filter.Bus
	}
	if view.Directory.ProducerByID(filter.Bus) == nil {
		return model.ErrDeletedMeanwhile
	}
	if view.Queue, err = c.Services.Outbox.Queue(r.Context(), actorOf(r), filter.Bus); err != nil {
		return err
	}
	if !wantsFragment(r) || typed.Follows() {
		if view.Columns, err = outline.ParseColumns(typed.Columns); err != nil {
			return err
		}
		filter.WithBodies = typed.Text != "" || len(view.Columns) > 0
		filter.Offset, filter.Limit = typed.Window()
		err := c.Services.Outbox.Each(r.Context(), actorOf(r), filter, func(entry model.OutboxEntry) error {
			view.Entries = append(view.Entries, entry)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return render(w, r, either(r, templates.Outbox(view), templates.OutboxPage(view)))
}

func (c *Console) outgoingAt(r *http.Request) (*model.Directory, model.OutboxEntry, error) {
	d, producer, err := entryAt(c, r, (*model.Directory).ProducerByID)
	if err != nil {
		return nil, model.OutboxEntry{}, err
	}
	id, err := model.ParseOutgoingID(chi.URLParam(r, "message"))
	if err != nil {
		return nil, model.OutboxEntry{}, errNoPage
	}
	entry, err := c.Services.Outbox.Message(r.Context(), actorOf(r), producer.ID, id)
	return d, entry, err
}

func (c *Console) outgoingMessage(w http.ResponseWriter, r *http.Request) error {
	d, entry, err := c.outgoingAt(r)
	if err != nil {
		return err
	}
	if wantsFragment(r) {
		return render(w, r, templates.OutgoingStatus(d, entry))
	}
	previous, err := c.Services.Outbox.Previous(r.Context(), actorOf(r), entry)
	if err != nil {
		return err
	}
	headers, err := model.UnpackHeaders(entry.PackedHeaders)
	if err != nil {
		return err
	}
	return render(w, r, templates.OutgoingMessage(d, entry, headers, previous))
}

func (c *Console) downloadOutgoing(w http.ResponseWriter, r *http.Request) error {
	_, entry, err := c.outgoingAt(r)
	if err != nil {
		return err
	}
	offerDownload(w, "application/octet-stream", entry.Topic+"-"+entry.ID().String())
	_, _ = w.Write(entry.Body) // A browser that has gone needs no answer.
	return nil
}

// outboxAction says how many messages an action would change, and does it when that is confirmed.
func (c *Console) outboxAction(w http.ResponseWriter, r *http.Request) error {
	action := outbox.Action(chi.URLParam(r, "action"))
	if action.Validate() != nil {
		return errNoPage
	}
	typed, filter, err := outboxFilter(r)
	if err != nil {
		return err
	}
	back := local(r.URL.Query().Get("back"))
	if r.Method != http.MethodPost {
		selection, err := c.Services.Outbox.Select(r.Context(), actorOf(r), action, filter)
		if err != nil {
			return err
		}
		d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
		if err != nil {
			return err
		}
		typed.UpTo = selection.UpTo
		return render(w, r, templates.OutboxAction(d, action, typed, selection, back))
	}
	ctx, cancel := forBulkAction(r)
	defer cancel()
	messages, err := c.Services.Outbox.Do(ctx, actorOf(r), action, filter)
	if err != nil {
		return err
	}
	return finishOnMessages(w, r, back, messages, action.Summary(messages))
}
