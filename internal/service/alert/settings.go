package alert

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Save replaces the revision of the settings that was seen, and journals the change.
func Save(ctx context.Context, db *store.DB, s model.AlertSettings, author string) error {
	return db.Tx(ctx, func(tx pgx.Tx) error {
		old, err := store.LoadAlertSettings(ctx, tx)
		if err != nil {
			return err
		}
		if current, err := store.SaveAlertSettings(ctx, tx, s); err != nil {
			return err
		} else if !current {
			return model.ErrEditedMeanwhile
		}
		return store.Journal(ctx, tx, model.Event{
			Level: model.LevelInfo, Kind: model.EventChange, Author: author,
			Phrase: model.Say("Changed: %v", s.Title()), Details: model.Details{Fields: changes(old, s)},
		})
	})
}

func changes(old, s model.AlertSettings) (fields []model.FieldChange) {
	add := func(field, before, after string) {
		if before != after {
			fields = append(fields, model.FieldChange{Field: field, Before: before, After: after})
		}
	}
	masked := func(sealed []byte) string { return model.Mask[:min(len(sealed), len(model.Mask))] }
	addSecret := func(field string, before, after []byte) {
		if !bytes.Equal(before, after) {
			fields = append(fields, model.FieldChange{Field: field, Before: masked(before), After: masked(after)})
		}
	}
	addSecret("webhook_url", old.WebhookURL, s.WebhookURL)
	addSecret("telegram_token", old.TelegramToken, s.TelegramToken)
	add("telegram_chat", old.TelegramChat, s.TelegramChat)
	add("telegram_api", old.TelegramAPI, s.TelegramAPI)
	add("console_url", old.ConsoleURL, s.ConsoleURL)
	add("language", old.Language, s.Language)
	add("time_lag_limit", old.TimeLagLimit.String(), s.TimeLagLimit.String())
	add("delay", old.Delay.String(), s.Delay.String())
	return fields
}
