package web

import (
	"cmp"
	"context"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
	auth "tidemark/internal/service/user"
	"tidemark/internal/store"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) userEditor(r *http.Request) auth.Editor {
	return auth.Editor{DB: c.DB, Author: author(r)}
}

func (c *Console) users(w http.ResponseWriter, r *http.Request) error {
	users, err := store.ListUsers(r.Context(), c.DB)
	if err != nil {
		return err
	}
	return render(w, r, templates.Users(users))
}

func (c *Console) userAt(r *http.Request) (model.User, error) {
	id, err := pathID[model.UserID](r, "id")
	if err != nil {
		return model.User{}, err
	}
	users, err := store.ListUsers(r.Context(), c.DB)
	for _, user := range users {
		if user.ID == id {
			return user, nil
		}
	}
	return model.User{}, cmp.Or(err, model.ErrDeletedMeanwhile)
}

func newUser(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, templates.User(form.User{Role: model.RoleViewer}))
}

func (c *Console) user(w http.ResponseWriter, r *http.Request) error {
	user, err := c.userAt(r)
	if err != nil {
		return err
	}
	return render(w, r, templates.User(form.UserOf(user)))
}

func (c *Console) saveUser(w http.ResponseWriter, r *http.Request) error {
	var f form.User
	save := func(editor directory.Editor, ctx context.Context, user model.User, _ directory.Version) error {
		if editor.DryRun {
			return user.Validate()
		}
		return c.userEditor(r).Save(ctx, user, f.Password)
	}
	return submit(c, w, r, &f, save, "/users", func() (templ.Component, error) { return templates.User(f), nil })
}

func (c *Console) deleteUser(w http.ResponseWriter, r *http.Request) error {
	user, err := c.userAt(r)
	if err != nil {
		return err
	}
	if r.Method == http.MethodPost {
		err = c.userEditor(r).Delete(r.Context(), user.ID)
	}
	return confirmDeletion(w, r, user, "/users", err)
}
