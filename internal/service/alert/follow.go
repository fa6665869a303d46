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
	switch {
	case holds:
		announce = !a.Announced && now.Sub(a.Since) >= delay
		a.GoneAt, a.Announced = nil, a.Announced || announce
		return announce, false
	case !a.Announced:
		return false, true
	case a.GoneAt == nil:
		a.GoneAt = &now
	}
	over = now.Sub(*a.GoneAt) >= delay
	return over, over
}
