// Package alert tells people when a bus needs them, and again when it no longer does.
// Processes that share a database share its alerts, so each is sent by only one of them.
package alert

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/secret"
	"tidemark/internal/store"
)

// Watcher is one process's part in alerting.
type Watcher struct {
	DB      *store.DB
	Keyring secret.Keyring

	// An alert about the database itself can only be kept here, and goes by the settings that were last read.
	settings model.AlertSettings
	database *model.Alert
	unsent   map[model.Channel][]model.Alert
}

// Step looks at every bus once, and sends what is due.
func (w *Watcher) Step(ctx context.Context) error {
	failure := w.judge(ctx)
	if ctx.Err() != nil {
		return nil
	}
	w.followDatabase(failure)
	errs := []error{failure}
	for _, channel := range w.settings.Channels() {
		if errs = append(errs, w.sendOwn(ctx, channel)); failure == nil {
			errs = append(errs, w.sendQueued(ctx, channel))
		}
	}
	return errors.Join(errs...)
}

func (w *Watcher) judge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, model.WorkerLease)
	defer cancel()
	settings, err := store.LoadAlertSettings(ctx, w.DB)
	if err != nil {
		return err
	}
	if w.settings = settings; settings.Channels() == nil {
		return nil
	}
	return w.DB.Tx(ctx, func(tx pgx.Tx) error {
		now, alone, err := store.TryLockAlerts(ctx, tx)
		if !alone {
			return err
		}
		// Looked for under the lock, so that an older sight never follows a newer one.
		found, findErr := findConditions(ctx, w.DB, settings.TimeLagLimit)
		alerts, err := store.Alerts(ctx, tx)
		if err := cmp.Or(findErr, err); err != nil {
			return err
		}
		for _, a := range withNew(alerts, found, now) {
			f, holds := found[subject{a.Bus, a.Kind}]
			if f.unknown {
				continue
			} else if holds {
				a.BusName, a.Cause = f.busName, f.cause
			}
			if err := w.record(ctx, tx, a, holds, now); err != nil {
				return err
			}
		}
		return nil
	})
}

func withNew(alerts []model.Alert, found map[subject]finding, now time.Time) []model.Alert {
	known := map[subject]bool{}
	for _, a := range alerts {
		known[subject{a.Bus, a.Kind}] = true
	}
	for s := range found {
		if !known[s] {
			alerts = append(alerts, newAlert(s, now))
		}
	}
	return alerts
}

func (w *Watcher) record(ctx context.Context, tx pgx.Tx, a model.Alert, holds bool, now time.Time) error {
	announce, over := follow(&a, holds, now, w.settings.Delay)
	if announce {
		if err := store.QueueNotice(ctx, tx, w.settings.Channels(), a); err != nil {
			return err
		}
	}
	if over {
		return store.DeleteAlert(ctx, tx, a)
	}
	return store.SaveAlert(ctx, tx, a)
}

func (w *Watcher) followDatabase(failure error) {
	if w.database == nil {
		w.database = new(newAlert(subject{kind: model.AlertDatabase}, time.Now()))
	}
	if failure != nil {
		host, _ := os.Hostname() // The name is only shown.
		w.database.Cause = model.Say("%v: %v", host, store.Describe(failure))
	}
	announce, over := follow(w.database, failure != nil, time.Now(), w.settings.Delay)
	if announce {
		if w.unsent == nil {
			w.unsent = map[model.Channel][]model.Alert{}
		}
		for _, channel := range w.settings.Channels() {
			w.unsent[channel] = append(w.unsent[channel], *w.database)
		}
	}
	if over {
		w.database = nil
	}
}

func (w *Watcher) sendOwn(ctx context.Context, channel model.Channel) error {
	for len(w.unsent[channel]) > 0 {
		if err := send(ctx, w.Keyring, w.settings, channel, noticeOf(w.settings, w.unsent[channel][0])); err != nil {
			return err
		}
		w.unsent[channel] = w.unsent[channel][1:]
	}
	return nil
}

// sendQueued holds each notice's row while it sends it. A crash just after sending repeats the notice, with the same id.
func (w *Watcher) sendQueued(ctx context.Context, channel model.Channel) (failure error) {
	for more := true; more && failure == nil; {
		err := w.DB.Tx(ctx, func(tx pgx.Tx) error {
			next, found, err := store.LockNextNotice(ctx, tx, channel)
			if more = found; !found {
				return err
			}
			if failure = send(ctx, w.Keyring, w.settings, channel, noticeOf(w.settings, next.Alert)); failure != nil {
				return store.DeferNotice(ctx, tx, next.ID, model.PhraseOf(failure))
			}
			return store.DeleteNotice(ctx, tx, next.ID)
		})
		if err != nil {
			return err
		}
	}
	return failure
}
