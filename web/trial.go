package web

import (
	"errors"
	"net/http"

	"tidemark/internal/model"
	"tidemark/internal/service/trial"
	"tidemark/templates"
)

// trialView takes what a trial returned. A refusal is shown in place of the result, so the rest of the page stays usable.
func trialView(result trial.Result, err error) (templates.TrialView, error) {
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		return templates.TrialView{Refusal: refusal.Phrase}, nil
	}
	return templates.TrialView{Result: result}, err
}

// tryTopic tries a row of the consumer form, as it is typed, on its topic's newest message.
func (c *Console) tryTopic(r *http.Request, typed model.Consumer, index int, confirmed bool) (templates.TrialView, error) {
	subscription := typed.Topics[index]
	sample, err := c.Services.Trials.NewestSampleFor(r.Context(), actorOf(r), typed, subscription.Topic)
	if err != nil {
		return trialView(trial.Result{}, err)
	}
	view, err := trialView(c.Services.Trials.TrySubscription(r.Context(), actorOf(r), typed, subscription, sample, confirmed))
	if sample.Message.Body != nil {
		view.Newest = &sample
	}
	return view, err
}
