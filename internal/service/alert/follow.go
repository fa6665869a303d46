package alert

import (
	"crypto/rand"
	"time"

	"tidemark/internal/model"
)

func newAlert(s subject, now time.Time) model.Alert {
	a := model.Alert{Kind: s.kind, Bus: s.bus, Since: now}
	rand.Read(a.ID[:])
	return a
}

// follow moves an alert on by what was just seen. It reports whether to announce the alert as it now is,
// and whether it is over. A condition that comes and goes within the delay makes one alert, or none.
func follow(a *model.Alert, holds bool, now time.Time, delay time.Duration) (announce, over bool) {
	if holds {
		a.GoneAt = nil
		if a.Announced || now.Sub(a.Since) < delay {
			return false, false
		}
		a.Announced = true
		return true, false
	}
	if !a.Announced {
		// Nobody has heard of its start, so it ends in silence.
		return false, true
	}
	if a.GoneAt == nil {
		a.GoneAt = &now
	}
	over = now.Sub(*a.GoneAt) >= delay
	return over, over
}
