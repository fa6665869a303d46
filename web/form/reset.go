package form

import (
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/reset"
)

// Reset is the reset form. It travels in the address, so that a link can prefill it.
type Reset struct {
	Head
	Strategy reset.Strategy `schema:"strategy"`
	// Scope has topics, and partitions as topic:0.
	Scope    []string `schema:"scope"`
	Offset   string   `schema:"offset"`
	Shift    string   `schema:"shift"`
	Datetime string   `schema:"datetime"`
	Duration string   `schema:"duration"`
	Group    string   `schema:"group"`
	// Undo is the journal entry of a reset to take back.
	Undo int64 `schema:"undo"`
}

// Argument is what was typed for a strategy.
func (f *Reset) Argument(strategy reset.Strategy) string {
	return map[reset.Strategy]string{
		reset.Offset: f.Offset, reset.Shift: f.Shift, reset.Datetime: f.Datetime, reset.Duration: f.Duration, reset.Group: f.Group,
	}[strategy]
}

// Request reads a time in the user's zone.
func (f *Reset) Request(zone *time.Location) (reset.Request, error) {
	request, err := reset.NewRequest(f.Strategy, f.Argument(f.Strategy), zone)
	errs := []error{err}
	for _, text := range f.Scope {
		scope, err := reset.ParseScope(text)
		request.Scope = append(request.Scope, scope)
		errs = append(errs, model.InField("scope", err))
	}
	return request, model.All(errs...)
}
