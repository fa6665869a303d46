package web

import (
	"net/http"

	"tidemark/internal/model"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) hashes(w http.ResponseWriter, r *http.Request) error {
	var filter form.HashFilter
	if err := form.Decode(&filter, r.URL.Query()); err != nil {
		return err
	}
	hashes, err := c.Services.Inbox.Hashes(r.Context(), actorOf(r), filter.Model())
	if err != nil {
		return err
	}
	return render(w, r, templates.Hashes(filter, hashes))
}

func (c *Console) forgetHash(w http.ResponseWriter, r *http.Request) error {
	var filter form.HashFilter
	if err := form.Decode(&filter, r.PostForm); err != nil {
		return err
	}
	if err := c.Services.Inbox.ForgetHash(r.Context(), actorOf(r), filter.Model()); err != nil {
		return err
	}
	return finish(w, r, local(r.PostFormValue("back")), model.Say("The hash is forgotten, so the next message with its key is processed."))
}
