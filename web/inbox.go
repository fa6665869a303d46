package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/service/inbox"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

func inboxFilter(r *http.Request) (typed form.InboxFilter, _ store.InboxFilter, _ error) {
	if err := form.Decode(&typed, r.URL.Query()); err != nil {
		return typed, store.InboxFilter{}, err
	}
	filter, err := typed.Model(viewerOf(r).Zone)
	return typed, filter, err
}

func (c *Console) inbox(w http.ResponseWriter, r *http.Request) error {
	const mostCauses = 20
	ctx := r.Context()
	typed, filter, err := inboxFilter(r)
	if err != nil {
		return err
	}
	view := templates.InboxView{Filter: typed}
	if view.Directory, err = c.DB.Directory(ctx); err != nil {
		return err
	}
	if view.Counts, err = store.CountByStatus(ctx, c.DB, filter); err != nil {
		return err
	}
	if view.Failures, err = store.FailuresByCause(ctx, c.DB, filter, mostCauses); err != nil {
		return err
	}
	// Any other list stays still while it is read.
	if !wantsFragment(r) || typed.Follows() {
		filter.Offset, filter.Limit = typed.Window()
		if view.Entries, err = store.NewestEntries(ctx, c.DB, filter); err != nil {
			return slowSearch(ctx, err)
		}
	}
	return render(w, r, either(r, templates.Inbox(view), templates.InboxPage(view)))
}

func slowSearch(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return model.Refuse(model.Unavailable, "the search takes too long; narrow it by bus, topic or time")
	}
	return err
}

func inboxAction(r *http.Request) (inbox.Action, error) {
	action := inbox.Action(chi.URLParam(r, "action"))
	if model.RequireOneOf("action", action, inbox.Retry, inbox.Skip, inbox.Again) != nil {
		return "", errNoPage
	}
	return action, nil
}

// confirmInboxAction says how many messages an action would touch. It leaves out those that arrive after that.
func (c *Console) confirmInboxAction(w http.ResponseWriter, r *http.Request) error {
	action, actionErr := inboxAction(r)
	typed, filter, err := inboxFilter(r)
	if err := cmp.Or(actionErr, err); err != nil {
		return err
	}
	if now := time.Now(); filter.Until.IsZero() || filter.Until.After(now) {
		filter.Until, typed.Until = now, now.UTC().Format(time.RFC3339Nano)
	}
	messages, err := action.Count(r.Context(), c.DB, filter)
	if err != nil {
		return slowSearch(r.Context(), err)
	}
	return render(w, r, templates.InboxAction(action, typed, messages, local(r.URL.Query().Get("back"))))
}

func (c *Console) doInboxAction(w http.ResponseWriter, r *http.Request) error {
	action, actionErr := inboxAction(r)
	_, filter, err := inboxFilter(r)
	if err := cmp.Or(actionErr, err); err != nil {
		return err
	}
	// A million messages take longer than a page may.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 10*time.Minute)
	defer cancel()
	messages, err := action.Do(ctx, c.DB, filter, author(r))
	if err != nil {
		return err
	}
	return finish(w, r, local(r.URL.Query().Get("back")), action.Summary(messages))
}

func (c *Console) hashes(w http.ResponseWriter, r *http.Request) error {
	var filter form.HashFilter
	if err := form.Decode(&filter, r.URL.Query()); err != nil {
		return err
	}
	hashes, err := store.ListHashes(r.Context(), c.DB, filter.Model())
	if err != nil {
		return slowSearch(r.Context(), err)
	}
	return render(w, r, templates.Hashes(filter, hashes))
}

func (c *Console) forgetHash(w http.ResponseWriter, r *http.Request) error {
	var filter form.HashFilter
	if err := cmp.Or(form.Decode(&filter, r.PostForm), model.Require("record", filter.Record != "")); err != nil {
		return err
	}
	if err := inbox.ForgetHash(r.Context(), c.DB, filter.Model(), author(r)); err != nil {
		return err
	}
	return finish(w, r, local(r.PostFormValue("back")), model.Say("The hash is forgotten, so the next message with its key is processed."))
}
