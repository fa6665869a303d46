package web

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"tidemark/internal/service/inbox"
	"tidemark/templates"
	"tidemark/web/form"
)

func inboxAction(r *http.Request) (inbox.Action, error) {
	action := inbox.Action(chi.URLParam(r, "action"))
	if action.Validate() != nil {
		return "", errNoPage
	}
	return action, nil
}

// confirmInboxAction says how many messages an action would change. The form that it shows names exactly those
// messages, so that any which arrive or fail while the person is deciding are left alone.
func (c *Console) confirmInboxAction(w http.ResponseWriter, r *http.Request) error {
	action, err := inboxAction(r)
	if err != nil {
		return err
	}
	typed, filter, err := inboxFilter(r)
	if err != nil {
		return err
	}
	view := templates.InboxActionView{Action: action, Filter: typed, Back: local(r.URL.Query().Get("back"))}
	filter.LeavesSuperseded = leavesSuperseded(action, typed)
	view.Selection, err = c.Services.Inbox.Select(r.Context(), actorOf(r), action, filter)
	if err == nil && action == inbox.Again && typed.HasWindow() {
		view.Counts, err = c.Services.Inbox.CountAgain(r.Context(), actorOf(r), filter)
	}
	if err != nil {
		return err
	}
	if view.Examples, err = c.selectedExamples(r, view.Selection, filter); err != nil {
		return err
	}
	return render(w, r, templates.InboxAction(view))
}

func leavesSuperseded(action inbox.Action, typed form.InboxFilter) bool {
	return action == inbox.Again && typed.HasWindow() && !typed.IncludesSuperseded
}

func (c *Console) doInboxAction(w http.ResponseWriter, r *http.Request) error {
	action, err := inboxAction(r)
	if err != nil {
		return err
	}
	typed, filter, err := inboxFilter(r)
	if err != nil {
		return err
	}
	filter.LeavesSuperseded = leavesSuperseded(action, typed)
	filter.Selection = r.URL.Query().Get("selection")
	ctx, cancel := forBulkAction(r)
	defer cancel()
	messages, err := c.Services.Inbox.Do(ctx, actorOf(r), action, filter)
	if err != nil {
		return err
	}
	return finishOnMessages(w, r, local(r.URL.Query().Get("back")), messages, action.Summary(messages))
}

// selectedExamples lists the newest messages of a selection, so that a person sees what they are about to change.
func (c *Console) selectedExamples(r *http.Request, selection inbox.Selection, filter inbox.Filter) (templates.InboxExamples, error) {
	const most = 10
	if selection.Messages == 0 {
		return templates.InboxExamples{}, nil
	}
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return templates.InboxExamples{}, err
	}
	filter.Selection = selection.ID
	filter.Offset = 0
	filter.Limit = most
	found, err := c.Services.Inbox.Newest(r.Context(), actorOf(r), filter)
	return templates.InboxExamples{Directory: d, Entries: found.Entries}, err
}
