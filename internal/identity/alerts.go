package identity

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/store"
)

// RepeatAlerts announces the open alerts of a database that has moved or recovered once more. A backup or a standby may have an alert
// whose end people were told of afterwards. If its condition held again, they would otherwise hear nothing.
func RepeatAlerts(ctx context.Context, tx pgx.Tx) error {
	settings, err := store.LoadAlertSettings(ctx, tx)
	if err != nil {
		return err
	}
	alerts, err := store.Alerts(ctx, tx)
	if err != nil {
		return err
	}
	for _, open := range alerts {
		if !open.Announced {
			continue
		}
		open.GoneAt = nil // The notice would otherwise be of its end.
		if err := store.QueueNotice(ctx, tx, settings.Channels(), open); err != nil {
			return err
		}
	}
	return nil
}
