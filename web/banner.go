package web

import (
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/templates"
)

// The cookies that carry a banner to the next page. One says what was done, and the other why nothing was.
const (
	noticeCookie    = "tidemark_notice"
	unchangedCookie = "tidemark_unchanged"
)

// finish goes on to another page, which says once what has been done.
func finish(w http.ResponseWriter, r *http.Request, url string, done model.Phrase) error {
	return redirectWithBanner(w, r, url, noticeCookie, done)
}

// finishUnchanged is finish for an action that found nothing to change. Its banner does not look like a success.
func finishUnchanged(w http.ResponseWriter, r *http.Request, url string, why model.Phrase) error {
	if wantsFragment(r) {
		showAsNotice(w)
		return render(w, r, templates.Unchanged(viewerOf(r).Language.Render(why)))
	}
	return redirectWithBanner(w, r, url, unchangedCookie, why)
}

// finishOnMessages is finish for an action on messages, which may have found none.
func finishOnMessages(w http.ResponseWriter, r *http.Request, url string, messages int64, done model.Phrase) error {
	if messages == 0 {
		return finishUnchanged(w, r, url, model.Say("The action no longer applies to any of these messages."))
	}
	return finish(w, r, url, done)
}

// goBackOrExplain is goBack after a switch that may already have been in that position.
func goBackOrExplain(w http.ResponseWriter, r *http.Request, changed bool, why model.Phrase) error {
	if changed {
		return goBack(w, r)
	}
	return finishUnchanged(w, r, local(r.PostFormValue("back")), why)
}

func redirectWithBanner(w http.ResponseWriter, r *http.Request, url, cookieName string, text model.Phrase) error {
	setCookie(w, r, cookieName, base64.RawURLEncoding.EncodeToString([]byte(viewerOf(r).Language.Render(text))), time.Minute)
	http.Redirect(w, r, url, http.StatusSeeOther)
	return nil
}

func takeBanner(w http.ResponseWriter, r *http.Request, cookieName string) string {
	text, _ := base64.RawURLEncoding.DecodeString(cookie(r, cookieName)) // A damaged one is not shown.
	if len(text) > 0 {
		setCookie(w, r, cookieName, "", -time.Second)
	}
	return string(text)
}

const warningsCookie = "tidemark_warnings"

// leaveWarnings has the next page show warnings once. A cookie holds only 4 KB, so a long list is cut short.
func leaveWarnings(w http.ResponseWriter, r *http.Request, warnings []model.Phrase) {
	const mostBytes = 2800
	if len(warnings) == 0 {
		return
	}
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, viewerOf(r).Language.Render(warning))
	}
	text := strings.Join(lines, "\n")
	if len(text) > mostBytes {
		text = strings.ToValidUTF8(text[:mostBytes], "") + "…"
	}
	setCookie(w, r, warningsCookie, base64.RawURLEncoding.EncodeToString([]byte(text)), time.Minute)
}

func takeWarnings(w http.ResponseWriter, r *http.Request) []string {
	text, _ := base64.RawURLEncoding.DecodeString(cookie(r, warningsCookie)) // A damaged one is not shown.
	if len(text) == 0 {
		return nil
	}
	setCookie(w, r, warningsCookie, "", -time.Second)
	return strings.Split(string(text), "\n")
}
