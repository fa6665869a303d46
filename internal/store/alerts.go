package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
)

// LoadAlertSettings reads the settings of alerts.
func LoadAlertSettings(ctx context.Context, q Querier) (s model.AlertSettings, _ error) {
	err := q.QueryRow(ctx, `
		select revision, webhook_url, telegram_token, telegram_chat, telegram_api, console_url, language, time_lag_limit, delay from tidemark.alert_settings`,
	).Scan(&s.Revision, &s.WebhookURL, &s.TelegramToken, &s.TelegramChat, &s.TelegramAPI, &s.ConsoleURL, &s.Language, &s.TimeLagLimit, &s.Delay)
	return s, err
}

// LockAlertSettings keeps others from changing the settings of alerts, or the secret key, until the transaction ends.
func LockAlertSettings(ctx context.Context, tx pgx.Tx) error {
	return exec(ctx, tx, `select from tidemark.alert_settings for update`)
}

// SaveAlertSettings stores the settings if their revision is still the current one, and reports whether it was.
// It drops what waits for a channel that has gone.
func SaveAlertSettings(ctx context.Context, tx pgx.Tx, s model.AlertSettings) (bool, error) {
	current, err := changed(ctx, tx, `
		update tidemark.alert_settings
		set (revision, webhook_url, telegram_token, telegram_chat, telegram_api, console_url, language, time_lag_limit, delay) = ($1 + 1, $2, $3, $4, $5, $6, $7, $8, $9)
		where revision = $1::bigint`, s.Revision, s.WebhookURL, s.TelegramToken, s.TelegramChat, s.TelegramAPI, s.ConsoleURL, s.Language, s.TimeLagLimit, s.Delay)
	if !current {
		return false, err
	}
	return true, exec(ctx, tx, `
		with forgotten as (delete from tidemark.alerts where cardinality($1::text[]) = 0)
		delete from tidemark.alert_outbox where channel <> all ($1)`, append([]model.Channel{}, s.Channels()...))
}

// TryLockAlerts reports whether this transaction is the only one that judges alerts, and the server's time.
func TryLockAlerts(ctx context.Context, tx pgx.Tx) (now time.Time, alone bool, _ error) {
	return first(list(ctx, tx, func(at *time.Time) []any { return []any{at} }, `select now() from tidemark.alert_settings for update skip locked`))
}

// Alerts lists the conditions that are being followed, oldest first.
func Alerts(ctx context.Context, q Querier) ([]model.Alert, error) {
	return list(ctx, q, func(a *model.Alert) []any {
		return []any{&a.ID, &a.Bus, &a.Kind, &a.BusName, &a.Cause, &a.Since, &a.Announced, &a.GoneAt}
	}, `select id, bus_id, kind, bus, cause, since, announced, gone_at from tidemark.alerts order by since, bus, kind`)
}

// SaveAlert inserts or replaces an alert.
func SaveAlert(ctx context.Context, tx pgx.Tx, a model.Alert) error {
	return exec(ctx, tx, `
		insert into tidemark.alerts (id, bus_id, kind, bus, cause, since, announced, gone_at) values ($1, $2, $3, $4, tidemark.storable($5)::jsonb, $6, $7, $8)
		on conflict (bus_id, kind) do update set (bus, cause, announced, gone_at) = ($4, excluded.cause, $7, $8)`,
		a.ID, a.Bus, a.Kind, a.BusName, storableJSON(a.Cause), a.Since, a.Announced, a.GoneAt)
}

// DeleteAlert forgets an alert.
func DeleteAlert(ctx context.Context, tx pgx.Tx, a model.Alert) error {
	return exec(ctx, tx, `delete from tidemark.alerts where bus_id = $1 and kind = $2`, a.Bus, a.Kind)
}
