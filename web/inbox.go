package web

import (
	"net/http"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/payload/outline"
	"tidemark/internal/service/inbox"
	"tidemark/templates"
	"tidemark/web/form"
)

// inboxFilter reads the filter in the address, both as it was typed and as the service takes it.
func inboxFilter(r *http.Request) (form.InboxFilter, inbox.Filter, error) {
	var typed form.InboxFilter
	if err := form.Decode(&typed, r.URL.Query()); err != nil {
		return typed, inbox.Filter{}, err
	}
	filter, err := typed.Model(viewerOf(r).Zone)
	return typed, filter, err
}

func (c *Console) inbox(w http.ResponseWriter, r *http.Request) error {
	typed, filter, err := inboxFilter(r)
	if err != nil {
		return err
	}
	view := templates.InboxView{Filter: typed}
	view.Directory, err = c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	view.Summary, err = c.Services.Inbox.Summary(r.Context(), actorOf(r), filter)
	if err != nil {
		return err
	}
	// A refresh always renews the counts, but renews the list only if it is one that follows the inbox.
	// Any other list keeps its rows while it is being read, and only their statuses change.
	if wantsFragment(r) && !typed.Follows() {
		view.Shown, err = c.shownEntries(r)
	} else {
		err = c.listInbox(r, filter, &view)
	}
	if err != nil {
		return err
	}
	return render(w, r, either(r, templates.Inbox(view), templates.InboxPage(view)))
}

func (c *Console) listInbox(r *http.Request, filter inbox.Filter, view *templates.InboxView) (err error) {
	view.Columns, err = outline.ParseColumns(view.Filter.Columns)
	if err != nil {
		return err
	}
	filter.Offset, filter.Limit = view.Filter.Window()
	view.Found, err = c.Services.Inbox.Newest(r.Context(), actorOf(r), filter)
	if err != nil {
		return err
	}
	view.Digests, err = c.Services.Inbox.Digests(r.Context(), actorOf(r), view.Entries, filter, view.Columns)
	return err
}

// shownEntries reads the messages that a page says it lists. static/reading.js names them in a header of each refresh.
func (c *Console) shownEntries(r *http.Request) ([]model.InboxEntry, error) {
	var ids []model.MessageID
	for text := range strings.SplitSeq(r.Header.Get("Tidemark-Shown"), ",") {
		if id, err := model.ParseMessageID(text); err == nil && len(ids) <= form.PageSize {
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, nil
	}
	found, err := c.Services.Inbox.Newest(r.Context(), actorOf(r), inbox.Filter{Only: ids})
	return found.Entries, err
}
