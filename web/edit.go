package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/service/directory"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) editor(r *http.Request) directory.Editor {
	return directory.Editor{DB: c.DB, Keyring: c.Keyring, Author: author(r)}
}

// entryAt loads the directory, and finds the entry whose id is in the address.
func entryAt[E model.Entry, ID ~int64](c *Console, r *http.Request, find func(*model.Directory, ID) *E) (*model.Directory, *E, error) {
	id, err := pathID[ID](r, "id")
	if err != nil {
		return nil, nil, err
	}
	d, err := c.Services.Directory.Load(r.Context(), actorOf(r))
	if err != nil {
		return nil, nil, err
	}
	entry := find(d, id)
	if entry == nil {
		return nil, nil, model.ErrDeletedMeanwhile
	}
	return d, entry, nil
}

// entryForm is a pointer to the form of an entry.
type entryForm[F any, E model.Entry] interface {
	*F
	form.Form
	Model() (E, error)
}

// preparer is a form with rows to add and remove, or secrets to hide, before it is shown again.
type preparer interface{ Prepare(secret.Keyring) error }

// submit handles a posted form: Save saves it and goes on to next; any other button, and a refusal, show it again.
func submit[F any, E model.Entry, P entryForm[F, E]](c *Console, w http.ResponseWriter, r *http.Request, f P,
	save func(directory.Editor, context.Context, E, directory.Version) error, next string, show func() (templ.Component, error),
) (err error) {
	head, status := f.Header(), http.StatusOK
	if chi.URLParam(r, "id") != "" {
		head.ID, err = pathID[int64](r, "id")
	}
	if err := cmp.Or(err, form.Decode((*F)(f), r.PostForm)); err != nil {
		return err
	}
	if head.Do == "" {
		entry, err := f.Model()
		// A form that cannot be read is still checked, so that all that is wrong with it shows at once.
		editor := c.editor(r)
		editor.DryRun = err != nil
		if saveErr := save(editor, r.Context(), entry, head.Version); err == nil {
			err = saveErr
		} else if own, ok := errors.AsType[*model.Error](saveErr); ok && form.ErrorsOf(own, entry.Title()).Summary.IsZero() {
			err = model.All(err, saveErr)
		}
		if err == nil {
			return finish(w, r, next, model.Say("Saved: %v", entry.Title()))
		}
		refusal, ok := errors.AsType[*model.Error](err)
		if !ok {
			return err
		}
		head.Errors, status = form.ErrorsOf(refusal, entry.Title()), statusOf(refusal.Code)
	}
	if rows, ok := form.Form(f).(preparer); ok {
		if err := rows.Prepare(c.Keyring); err != nil {
			return err
		}
	}
	page, err := show()
	if err != nil {
		return err
	}
	return renderStatus(w, r, status, page)
}

// refuse shows a form that is not an entry's again, with the cause.
func refuse(w http.ResponseWriter, r *http.Request, f form.Form, err error, show func() templ.Component) error {
	refusal, ok := errors.AsType[*model.Error](err)
	if !ok {
		return err
	}
	f.Header().Errors = form.ErrorsOf(refusal, model.Phrase{})
	return renderStatus(w, r, statusOf(refusal.Code), show())
}

// deletion asks before it deletes an entry, and says beforehand if it would be refused.
func deletion[E model.Entry, ID ~int64](c *Console, find func(*model.Directory, ID) *E, next string) page {
	return func(w http.ResponseWriter, r *http.Request) error {
		_, entry, err := entryAt(c, r, find)
		if err != nil {
			return err
		}
		editor := c.editor(r)
		editor.DryRun = r.Method != http.MethodPost
		return confirmDeletion(w, r, *entry, next, editor.Delete(r.Context(), *entry))
	}
}

// confirmDeletion shows the outcome of a deletion, which only a POST has really made.
func confirmDeletion(w http.ResponseWriter, r *http.Request, entry model.Entry, next string, outcome error) error {
	refusal, refused := errors.AsType[*model.Error](outcome)
	switch {
	case refused:
		return renderStatus(w, r, statusOf(refusal.Code), templates.Deletion(entry, refusal.Phrase, next))
	case outcome != nil:
		return outcome
	case r.Method == http.MethodPost:
		return finish(w, r, next, model.Say("Deleted: %v", entry.Title()))
	}
	return render(w, r, templates.Deletion(entry, model.Phrase{}, next))
}
