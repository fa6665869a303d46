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

// Watcher is the background job that raises and sends alerts. Each serving or watching process runs one.
type Watcher struct {
	DB      *store.DB
	Keyring secret.Keyring

	// settings are the last that could be read, and stay in use while the database is down.
	settings model.AlertSettings
	// database is the alert that the database cannot be used, and unsent its notices that wait for each channel.
	// Unlike other alerts, they have to be kept in memory.
	database *model.Alert
	unsent   map[model.Channel][]model.Alert
}

// Step looks at every bus once, and sends what is due.
func (w *Watcher) Step(ctx context.Context) error {
	failure := w.updateAlerts(ctx)
	if ctx.Err() != nil {
		return nil
	}
	w.followDatabase(failure)
	errs := []error{failure}
	for _, channel := range w.settings.Channels() {
		errs = append(errs, w.sendDatabaseNotices(ctx, channel))
		if failure == nil {
			errs = append(errs, w.sendQueued(ctx, channel))
		}
	}
	return errors.Join(errs...)
}

// updateAlerts opens and closes the buses' alerts, and queues their notices. It does nothing while another process does.
func (w *Watcher) updateAlerts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, model.WorkerLease)
	defer cancel()
	settings, err := store.LoadAlertSettings(ctx, w.DB)
	if err != nil {
		return err
	}
	w.settings = settings
	if settings.Channels() == nil {
		return nil
	}
	return w.DB.Tx(ctx, func(tx pgx.Tx) error {
		now, alone, err := store.TryLockAlerts(ctx, tx)
		if !alone {
			return err
		}
		// Conditions are read under the lock. Otherwise a slow process could overwrite newer findings with older ones.
		found, err := findConditions(ctx, w.DB, settings.TimeLagLimit)
		if err != nil {
			return err
		}
		alerts, err := store.Alerts(ctx, tx)
		if err != nil {
			return err
		}
		for _, a := range withNew(alerts, found, now) {
			f, holds := found[subject{a.Bus, a.Kind}]
			if f.unknown {
				continue
			}
			if holds {
				a.BusName = f.busName
				a.Cause = f.cause
			}
			if err := w.record(ctx, tx, a, holds, now); err != nil {
				return err
			}
		}
		return nil
	})
}

// withNew adds an alert for each finding that has none yet.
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

func (w *Watcher) sendDatabaseNotices(ctx context.Context, channel model.Channel) error {
	for len(w.unsent[channel]) > 0 {
		if err := send(ctx, w.Keyring, w.settings, channel, noticeOf(w.settings, w.unsent[channel][0])); err != nil {
			return err
		}
		w.unsent[channel] = w.unsent[channel][1:]
	}
	return nil
}

// sendQueued sends a channel's queued notices in order, until none is left or one fails.
func (w *Watcher) sendQueued(ctx context.Context, channel model.Channel) error {
	for {
		found, err := w.sendNext(ctx, channel)
		if err != nil || !found {
			return err
		}
	}
}

// sendNext locks the next notice's row while it sends it, so that no other process sends it too.
// A crash just after sending repeats the notice, with the same id.
func (w *Watcher) sendNext(ctx context.Context, channel model.Channel) (found bool, err error) {
	var sendErr error
	err = w.DB.Tx(ctx, func(tx pgx.Tx) error {
		next, exists, err := store.LockNextNotice(ctx, tx, channel)
		found = exists
		if err != nil || !exists {
			return err
		}
		sendErr = send(ctx, w.Keyring, w.settings, channel, noticeOf(w.settings, next.Alert))
		if sendErr != nil {
			// The transaction still commits, to keep the cause for the console.
			return store.DeferNotice(ctx, tx, next.ID, model.PhraseOf(sendErr))
		}
		return store.DeleteNotice(ctx, tx, next.ID)
	})
	return found, cmp.Or(err, sendErr)
}
