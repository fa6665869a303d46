package web

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/templates"
	"tidemark/web/form"
)

func messageIDAt(r *http.Request) (model.MessageID, error) {
	id, err := model.ParseMessageID(chi.URLParam(r, "message"))
	if err != nil {
		return id, errNoPage
	}
	return id, nil
}

// message shows one message of the inbox, and on POST tries it.
func (c *Console) message(w http.ResponseWriter, r *http.Request) error {
	id, err := messageIDAt(r)
	if err != nil {
		return err
	}
	var view templates.MessageView
	view.Details, err = c.Services.Inbox.Details(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	view.Directory, err = c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	if wantsFragment(r) && r.Method == http.MethodGet {
		if view.Shown, err = c.shownEntries(r); err != nil {
			return err
		}
		return render(w, r, templates.MessageStatus(view))
	}
	if err := form.Decode(&view.Paging, r.URL.Query()); err != nil {
		return err
	}
	offset, limit := view.Paging.Window()
	view.History, err = c.Services.Inbox.History(r.Context(), actorOf(r), view.Details, offset, limit)
	if err != nil {
		return err
	}
	if r.Method == http.MethodPost && view.Subscription != nil {
		confirmed := r.PostFormValue("do") == "send"
		tried, err := trialView(c.Services.Trials.TryStored(r.Context(), actorOf(r), id, confirmed))
		if err != nil {
			return err
		}
		view.Trial = &tried
	}
	return render(w, r, templates.Message(view))
}

func (c *Console) addressedRows(w http.ResponseWriter, r *http.Request) error {
	id, err := messageIDAt(r)
	if err != nil {
		return err
	}
	stored, err := c.Services.Inbox.Message(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	tables, err := c.Services.Trials.AddressedRows(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	return render(w, r, templates.AddressedRows(stored.InboxEntry, tables))
}

func (c *Console) downloadMessage(w http.ResponseWriter, r *http.Request) error {
	id, err := messageIDAt(r)
	if err != nil {
		return err
	}
	stored, err := c.Services.Inbox.Message(r.Context(), actorOf(r), id)
	if err != nil {
		return err
	}
	sendBody(w, stored.TopicPartition, stored.Message)
	return nil
}
