package web

import (
	"errors"
	"net/http"

	"github.com/a-h/templ"

	"tidemark/internal/model"
	"tidemark/templates"
)

// showAnswer renders a page whose content must be asked of Kafka or of a schema registry. A browser that runs scripts
// gets the frame at once, with a nil answer, and then fetches the answer. Any other waits for both. A refusal shows in
// place of the answer, so that another cluster can be chosen while this one is down.
func showAnswer(w http.ResponseWriter, r *http.Request, frame func(answer templ.Component) templ.Component, ask func() (templ.Component, error)) error {
	// Only the console's script sets this cookie. The page offers "wait" in case scripts have been turned off since.
	runsScripts := cookie(r, "zone") != ""
	if runsScripts && !wantsFragment(r) && !r.URL.Query().Has("wait") {
		return render(w, r, frame(nil))
	}
	answer, err := ask()
	status := http.StatusOK
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		answer = templates.Refusal(refusal.Phrase)
		if refusal.Code == model.Unavailable {
			answer = templates.Outage(refusal.Phrase)
		}
		if refusal.Code == model.NotFound && !wantsFragment(r) {
			status = http.StatusNotFound
		}
	} else if err != nil {
		return err
	}
	return renderStatus(w, r, status, either(r, answer, frame(answer)))
}

// isOutage reports whether an error says that Kafka or a registry could not answer.
func isOutage(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Code == model.Unavailable
}

// showIfOutage shows an outage under the title of the form that it has kept from opening. It returns any other error.
func showIfOutage(w http.ResponseWriter, r *http.Request, title model.Phrase, back string, err error) error {
	if !isOutage(err) {
		return err
	}
	return renderStatus(w, r, http.StatusServiceUnavailable, templates.OutagePage(title, back, model.PhraseOf(err)))
}
