package web

import (
	"net/http"
	"time"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	auth "tidemark/internal/service/user"
	"tidemark/templates"
	"tidemark/web/form"
)

func (c *Console) signInForm(w http.ResponseWriter, r *http.Request) error {
	hasAdmin, err := auth.HasAdmin(r.Context(), c.DB)
	if err != nil {
		return err
	}
	return render(w, r, templates.SignIn(form.User{Back: r.URL.Query().Get("back")}, hasAdmin))
}

func (c *Console) beginSession(w http.ResponseWriter, r *http.Request, name, password string) error {
	token, err := auth.SignIn(r.Context(), c.DB, name, password, c.address(r))
	if err == nil {
		setCookie(w, r, sessionCookie, token, auth.SessionLifetime)
	}
	return err
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) error {
	var f form.User
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	if err := c.beginSession(w, r, f.Name, f.Password); err != nil {
		return refuse(w, r, &f, err, func() templ.Component { return templates.SignIn(f, true) })
	}
	return goBack(w, r)
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := auth.SignOut(r.Context(), c.DB, cookie(r, sessionCookie)); err != nil {
		return err
	}
	setCookie(w, r, sessionCookie, "", -time.Second)
	http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
	return nil
}

func (c *Console) setupForm(w http.ResponseWriter, r *http.Request) error {
	f := form.User{Token: r.URL.Query().Get("token")}
	if err := auth.CheckSetupToken(r.Context(), c.DB, f.Token); err != nil {
		return err
	}
	return render(w, r, templates.Setup(f))
}

func (c *Console) setUp(w http.ResponseWriter, r *http.Request) error {
	var f form.User
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	user, err := f.Model()
	if err == nil {
		err = auth.CreateFirstAdmin(r.Context(), c.DB, f.Token, user.Name, f.Password)
	}
	if err == nil {
		err = c.beginSession(w, r, user.Name, f.Password)
	}
	if err != nil {
		return refuse(w, r, &f, err, func() templ.Component { return templates.Setup(f) })
	}
	return goBack(w, r)
}

func accountForm(w http.ResponseWriter, r *http.Request) error {
	return render(w, r, templates.Account(form.User{}))
}

func (c *Console) changePassword(w http.ResponseWriter, r *http.Request) error {
	var f form.User
	if err := form.Decode(&f, r.PostForm); err != nil {
		return err
	}
	_, typingErr := f.Model()
	user, err := auth.Verify(r.Context(), c.DB, author(r), f.Current, c.address(r))
	if err = model.All(model.InField("current", err), model.Require("password", f.Password != ""), typingErr); err == nil {
		err = c.userEditor(r).Save(r.Context(), user, f.Password)
	}
	if err == nil {
		err = c.beginSession(w, r, user.Name, f.Password)
	}
	if err != nil {
		return refuse(w, r, &f, err, func() templ.Component { return templates.Account(f) })
	}
	return finish(w, r, "/", model.Say("Your password is changed, and your other sessions have ended."))
}
