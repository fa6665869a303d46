package app

import (
	"context"

	"tidemark/internal/exchange"
	"tidemark/internal/identity"
	"tidemark/internal/store"
)

func (a *App) newGuard() *identity.Guard {
	return &identity.Guard{DB: a.DB.Chores(), Clients: a.Clients}
}

// guard looks for the original whenever the database's place changes, until ctx ends. It logs each reason for a pause once.
func (a *App) guard(ctx context.Context) error {
	guard := a.newGuard()
	var logged string
	return a.repeat(ctx, "checking that the database is no copy", identity.Interval, func(ctx context.Context) error {
		installation, err := guard.Step(ctx)
		if err != nil {
			return err
		}
		pause := installation.Pause().String()
		switch pause {
		case logged:
		case "":
			a.Log.Info("the database is no longer paused")
		default:
			a.Log.Warn(pause + " A person can decide with: tidemark adopt")
		}
		logged = pause
		return nil
	})
}

// showPresence lets a copy find this process, for as long as its supervisor is at work.
func (a *App) showPresence(ctx context.Context, supervisor *exchange.Supervisor) error {
	presence := &identity.Presence{Clients: a.Clients, Log: a.Log}
	defer presence.Wait()
	return a.repeat(ctx, "showing presence", identity.Interval, func(ctx context.Context) error {
		directory, badge := supervisor.AtWork()
		presence.Keep(ctx, directory, badge)
		return nil
	})
}

func (a *App) watchForOutsiders(ctx context.Context, supervisor *exchange.Supervisor) error {
	outsiders := &identity.Outsiders{DB: a.DB.Chores(), Clients: a.Clients}
	return a.repeat(ctx, "looking for outside group members", store.SampleInterval, func(ctx context.Context) error {
		directory, badge := supervisor.AtWork()
		if directory == nil {
			return nil
		}
		return outsiders.Step(ctx, directory, badge.Installation)
	})
}
