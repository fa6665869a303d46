package form

import (
	"strconv"
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// Settings is the form of the installation's settings. Retention is in days.
type Settings struct {
	Head
	BacklogLimit     string `schema:"backlog_limit"`
	PositionHistory  string `schema:"position_history"`
	MessageRetention string `schema:"message_retention"`
	HashRetention    string `schema:"hash_retention"`
	JournalRetention string `schema:"journal_retention"`
}

// SettingsOf fills the form.
func SettingsOf(s model.Settings) Settings {
	days := func(d time.Duration) string { return strconv.FormatFloat(float64(d)/float64(model.Day), 'f', -1, 64) }
	return Settings{
		Head{Version: directory.VersionOfSettings(s)}, strconv.FormatInt(s.BacklogLimit, 10), strconv.Itoa(s.PositionHistory),
		days(s.MessageRetention), days(s.HashRetention), days(s.JournalRetention),
	}
}

// Model returns the settings as they were typed.
func (f *Settings) Model() (s model.Settings, _ error) {
	var (
		errs    [5]error
		history int64
	)
	s.BacklogLimit, errs[0] = Number("backlog_limit", f.BacklogLimit)
	history, errs[1] = Number("position_history", f.PositionHistory)
	s.PositionHistory = int(history)
	s.MessageRetention, errs[2] = days("message_retention", f.MessageRetention)
	s.HashRetention, errs[3] = days("hash_retention", f.HashRetention)
	s.JournalRetention, errs[4] = days("journal_retention", f.JournalRetention)
	return s, model.All(errs[:]...)
}

func days(field, text string) (time.Duration, error) {
	const most = 36500
	if n, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64); err == nil && n >= 0 && n <= most {
		return time.Duration(n * float64(model.Day)).Round(time.Second), nil
	}
	return 0, model.RefuseField(field, "%v is not a number from %v to %v", text, 0, most)
}
