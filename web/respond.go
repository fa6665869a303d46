package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"tidemark/internal/deadline"
	"tidemark/internal/model"
	"tidemark/templates"
)

// pageTimeout bounds a page's own work. Waits for Kafka do not count, since they have the cluster's time-outs.
const pageTimeout = 15 * time.Second

func (c *Console) handle(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, original *http.Request) {
		// A browser drops its request when the form is sent again, or another of the page's actions is pressed. The work
		// must go on, since it was asked for, and a repeat waits for it.
		untimed := original.Context()
		if original.Method == http.MethodPost {
			untimed = context.WithoutCancel(untimed)
		}
		ctx, cancel := deadline.After(context.WithValue(untimed, untimedKey{}, untimed), pageTimeout)
		defer cancel()
		answerError := func(w http.ResponseWriter, r *http.Request, err error) {
			if errors.Is(err, errSignedOut) {
				askToSignIn(w, r)
			} else if err != nil && untimed.Err() == nil {
				c.fail(w, r, err)
			}
		}

		r, err := c.admit(w, original.WithContext(ctx), route.role)
		if err == nil && r.Method == http.MethodPost {
			err = parseBody(r)
		}
		switch {
		case err != nil:
		case actsOnce(r):
			err = c.serveOnce(w, r, func(w http.ResponseWriter, r *http.Request) { answerError(w, r, route.page(w, r)) })
		default:
			err = route.page(w, r)
		}
		answerError(w, r, err)
	}
}

type untimedKey struct{}

// withoutPageTimeout is for work that may rightly take longer than a page, such as a download or a large rewind.
func withoutPageTimeout(r *http.Request) context.Context {
	untimed, _ := r.Context().Value(untimedKey{}).(context.Context) // handle has set it.
	return untimed
}

// forBulkAction gives an action on messages a deadline of its own, since a million of them take longer than a page may.
func forBulkAction(r *http.Request) (context.Context, context.CancelFunc) {
	return context.WithTimeout(withoutPageTimeout(r), 10*time.Minute)
}

func parseBody(r *http.Request) error {
	err := cmp.Or(r.ParseForm(), r.ParseMultipartForm(maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return model.Refuse(model.Invalid, "the request is larger than 10 MiB; send less at once")
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return model.Refuse(model.Invalid, "the form cannot be read; open the page again")
	}
	return nil
}

// fail is the one place where errors become responses. An internal error's text goes to the log, not the page.
func (c *Console) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusInternalServerError
	cause := model.Say("Tidemark could not read or write its database. The server's log has the details.")
	known, isKnown := errors.AsType[*model.Error](err)
	switch {
	case deadline.Expired(r.Context()) && (!isKnown || known.Code == model.Unavailable):
		status = http.StatusServiceUnavailable
		cause = model.Say("This took too long, and timed out after %v seconds. Narrow the search or try again; if you were changing something, first check whether it was changed.", pageTimeout.Seconds())
		c.Log.Warn("a request timed out", "method", r.Method, "path", r.URL.Path)
	case isKnown:
		status = statusOf(known.Code)
		cause = known.Phrase
	default:
		c.Log.Error("a request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	if r.Method != http.MethodGet {
		viewer := viewerOf(r)
		viewer.URL = "/"
		r = r.WithContext(templates.WithViewer(r.Context(), viewer))
	}
	if wantsFragment(r) {
		showAsNotice(w)
	}
	if err := renderStatus(w, r, status, either(r, templates.Refusal(cause), templates.ErrorPage(cause))); err != nil {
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
	case model.Forbidden:
		return http.StatusForbidden
	case model.Throttled:
		return http.StatusTooManyRequests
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
// It renders even after the page's time is up, since that too has to be said.
func renderStatus(w http.ResponseWriter, r *http.Request, status int, component templ.Component) error {
	var body bytes.Buffer
	if err := component.Render(context.WithoutCancel(r.Context()), &body); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(rebase(addOnceTokens(body.Bytes()), viewerOf(r).BasePath)) // A browser that has gone needs no answer.
	return nil
}

// climbs matches an address whose path has "..", in any spelling that a browser takes. It could leave the base path.
var climbs = regexp.MustCompile(`(?i)^[^?#]*/(\.|%2e){2}([/?#]|\s*$)`)

// local returns an address if it is one of ours, and the overview's if not.
func local(url string) string {
	if !isOwnAddress(url) || strings.ContainsAny(url, "\\\t\r\n") || climbs.MatchString(url) {
		return "/"
	}
	return url
}

// goBack returns to the page that the form was on.
func goBack(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, local(r.PostFormValue("back")), http.StatusSeeOther)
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
