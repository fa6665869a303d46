package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/model"
	"tidemark/templates"
)

const pageTimeout = 15 * time.Second

func (c *Console) handle(serve page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
		defer cancel()
		if err := serve(w, r.WithContext(ctx)); err != nil && r.Context().Err() == nil {
			c.fail(w, r, err)
		}
	}
}

// fail is the one place where errors become responses. An internal error's text goes to the log, not the page.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	cause := model.Say("Tidemark could not read or write its database. The server's log has the details.")
	var frame templates.Frame
	if known, ok := errors.AsType[*model.Error](err); ok {
		status, cause = statusOf(known.Code), known.Phrase
		if directory, err := c.DB.Directory(r.Context()); err == nil {
			frame.Buses = directory.Buses
		}
	} else {
		c.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	if wantsFragment(r) {
		showAsNotice(w)
	}
	if err := renderStatus(w, r, status, either(r, templates.Refusal(cause), templates.ErrorPage(frame, cause))); err != nil {
		c.Log.Debug("an error page was not sent", "error", err)
	}
}

func statusOf(code model.ErrorCode) int {
	switch code {
	case model.NotFound:
		return http.StatusNotFound
	case model.Conflict:
		return http.StatusConflict
	case model.Unavailable:
		return http.StatusServiceUnavailable
	case model.Invalid:
	}
	return http.StatusUnprocessableEntity
}

// either picks the live part for htmx, and the whole page for a browser.
func either(r *http.Request, fragment, whole templ.Component) templ.Component {
	if wantsFragment(r) {
		return fragment
	}
	return whole
}

func render(w http.ResponseWriter, r *http.Request, component templ.Component) error {
	return renderStatus(w, r, http.StatusOK, component)
}

// renderStatus renders to memory first, so that a failure is an error page and not half a page.
func renderStatus(w http.ResponseWriter, r *http.Request, status int, component templ.Component) error {
	var body bytes.Buffer
	if err := component.Render(r.Context(), &body); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // A browser that has gone needs no answer.
	return nil
}

// goBack returns to the page that the form was on, if that is one of ours.
func goBack(w http.ResponseWriter, r *http.Request) error {
	back := r.PostFormValue("back")
	if !strings.HasPrefix(back, "/") || strings.HasPrefix(back, "//") || strings.ContainsAny(back, "\\\t\r\n") {
		back = "/"
	}
	http.Redirect(w, r, back, http.StatusSeeOther)
	return nil
}

// pathID reads a numeric part of the address.
func pathID[ID ~int64](r *http.Request, name string) (ID, error) {
	id, err := strconv.ParseInt(chi.URLParam(r, name), 10, 64)
	if err != nil || id <= 0 {
		return 0, errNoPage
	}
	return ID(id), nil
}
