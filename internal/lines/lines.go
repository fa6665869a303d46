// Package lines has the objects that programs read: a command prints one on each line with --json, and the HTTP API
// gives the same as the items of a list. Scripts depend on the fields' names, so those never change.
//
// An unknown value is null. The doc tags go into the API's description.
package lines

import (
	"strings"
	"time"

	"tidemark/internal/model"
	"tidemark/internal/service/monitor"
	"tidemark/internal/service/reset"
)

// OrNull makes empty text a JSON null.
func OrNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// WholeSeconds gives a span that may be unknown in seconds.
func WholeSeconds(span *time.Duration) *float64 {
	if span == nil {
		return nil
	}
	return new(span.Round(time.Second).Seconds())
}

// UTC gives a time that may be unknown in UTC.
func UTC(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.UTC())
}

// Status is what a bus or a producer is doing.
type Status struct {
	Bus        string   `json:"bus"`
	State      string   `json:"state" doc:"running, scheduled, stopped, starting, stopping, blocked, no_worker or waiting."`
	Lag        *int64   `json:"lag" doc:"Unread offsets, or a producer's queue, as last sampled. It may be some seconds old."`
	TimeLag    *float64 `json:"time_lag_seconds" doc:"The age of the oldest unread message."`
	Backlog    int64    `json:"backlog" doc:"Messages that are stored and unfinished, failed ones included."`
	Failed     int64    `json:"failed"`
	Reason     *string  `json:"reason" doc:"Why it is in that state."`
	Health     string   `json:"health" doc:"stuck, attention, flowing, idle or stopped."`
	IdleReason *string  `json:"idle_reason" doc:"Why a running bus finishes no messages, if reason does not say."`
}

// StatusOf sums up a bus's report.
func StatusOf(bus monitor.BusReport) Status {
	reasons := make([]string, len(bus.Reasons))
	for i, reason := range bus.Reasons {
		reasons[i] = reason.String()
	}
	l := Status{Bus: bus.Name, State: bus.State.String(), Backlog: bus.Totals.Backlog(), Failed: bus.Totals.Failed, Reason: OrNull(strings.Join(reasons, "; "))}
	l.Health = string(bus.Health())
	l.IdleReason = OrNull(bus.IdleReason().String())
	if latest := bus.Latest(); !latest.Partial {
		l.Lag = latest.Lag
		l.TimeLag = WholeSeconds(latest.TimeLag)
	}
	return l
}

// Position is one partition that a bus or a Kafka group reads.
type Position struct {
	Topic     string              `json:"topic"`
	Partition *int32              `json:"partition" doc:"Null if the topic's partitions are unknown."`
	Position  *int64              `json:"position" doc:"The next offset to read."`
	SetAt     *time.Time          `json:"set_at"`
	Earliest  *int64              `json:"earliest"`
	Latest    *int64              `json:"latest" doc:"The offset that the next message will get."`
	Lag       *int64              `json:"lag"`
	TimeLag   *float64            `json:"time_lag_seconds"`
	Reader    *string             `json:"reader"`
	State     model.PositionState `json:"state" doc:"ok, never_read, open_transaction, expired, ahead, recreated, missing, unknown or not_asked."`
	Note      *string             `json:"note"`
}

// PositionOf describes a row of a table of positions.
func PositionOf(row model.PositionRow) Position {
	l := Position{Topic: row.Topic, Lag: row.Lag, TimeLag: WholeSeconds(row.TimeLag), Reader: OrNull(row.Reader), State: row.State, Note: OrNull(row.Note.String())}
	if row.Partition != model.WholeTopic {
		l.Partition = &row.Partition
	}
	if row.Commit != nil {
		l.Position = &row.Commit.Offset
		l.SetAt = new(row.Commit.SetAt.UTC())
	}
	if row.Bounds != nil {
		l.Earliest, l.Latest = &row.Bounds.Earliest, &row.Bounds.Latest
	}
	if row.Outsider != "" {
		l.Reader = new(row.Outsider + " (outside)")
	}
	return l
}

// Commit is a row of the register.
type Commit struct {
	Period    time.Time `json:"period" doc:"The hour that the row stands for."`
	Topic     string    `json:"topic"`
	Partition int32     `json:"partition"`
	Position  int64     `json:"position"`
	SetAt     time.Time `json:"set_at"`
}

// CommitOf describes a row of the register.
func CommitOf(c model.Commit) Commit {
	return Commit{Period: c.Period.UTC(), Topic: c.Topic, Partition: c.Partition, Position: c.Offset, SetAt: c.SetAt.UTC()}
}

// Step is what a reset does to one partition.
type Step struct {
	model.Move
	ReadAgain int64   `json:"read_again"`
	Skipped   int64   `json:"skipped"`
	Cancels   int64   `json:"cancels" doc:"Unfinished inbox entries that are cancelled because they are read again."`
	Note      *string `json:"note"`
}

// StepOf describes a step of a plan.
func StepOf(step reset.Step) Step {
	return Step{Move: step.Move, ReadAgain: step.ReadAgain, Skipped: step.Skipped, Cancels: step.Cancels, Note: OrNull(step.Note.String())}
}

// InboxEntry is a message in the inbox.
type InboxEntry struct {
	ID        string       `json:"id"`
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Key       *string      `json:"key"`
	KeyBase64 []byte       `json:"key_base64,omitempty" doc:"The key, if it is not text."`
	Status    model.Status `json:"status" doc:"new, processed, cancelled, retrying, failed or held."`
	Reason    *string      `json:"reason"`
}

// InboxEntryOf describes a message in the inbox.
func InboxEntryOf(e model.InboxEntry) InboxEntry {
	l := InboxEntry{ID: e.ID.String(), Topic: e.Topic, Partition: e.Partition, Offset: e.Offset, Status: e.Status, Reason: OrNull(e.Reason.String())}
	l.Key, l.KeyBase64 = model.TextOrBytes(e.Key)
	return l
}

// OutboxEntry is a producer's message.
type OutboxEntry struct {
	ID        string             `json:"id"`
	Topic     string             `json:"topic"`
	Partition *int32             `json:"partition"`
	Offset    *int64             `json:"offset"`
	Key       *string            `json:"key"`
	KeyBase64 []byte             `json:"key_base64,omitempty" doc:"The key, if it is not text."`
	Status    model.OutboxStatus `json:"status" doc:"queued, sent, failed, held or cancelled."`
	Reason    *string            `json:"reason"`
	QueuedAt  time.Time          `json:"queued_at"`
	SentAt    *time.Time         `json:"sent_at"`
}

// OutboxEntryOf describes a producer's message.
func OutboxEntryOf(e model.OutboxEntry) OutboxEntry {
	l := OutboxEntry{
		ID: e.ID().String(), Topic: e.Topic, Partition: e.Partition, Offset: e.Offset, Status: e.Status, Reason: OrNull(e.Reason.String()),
		QueuedAt: e.QueuedAt.UTC(), SentAt: UTC(e.SentAt),
	}
	l.Key, l.KeyBase64 = model.TextOrBytes(e.ShownKey())
	return l
}

// Receipt says where a produced message has landed.
type Receipt struct {
	model.TopicPartition
	Offset int64 `json:"offset"`
}

// Event is an entry of the journal.
type Event struct {
	At      time.Time       `json:"at"`
	Level   model.Level     `json:"level" doc:"info, warning or error."`
	Message string          `json:"message"`
	Kind    model.EventKind `json:"kind"`
	Bus     *string         `json:"bus"`
	Author  *string         `json:"author" doc:"Null for what Tidemark did by itself."`
	Count   int             `json:"count" doc:"How many times it has happened."`
	Details model.Details   `json:"details"`
}

// EventOf describes an entry of the journal. The directory gives its bus's name.
func EventOf(d *model.Directory, e model.Event) Event {
	l := Event{At: e.At.UTC(), Level: e.Level, Message: e.Phrase.String(), Kind: e.Kind, Author: OrNull(e.Author), Count: e.Repeats, Details: e.Details}
	if bus := d.AnyBus(e.Bus); bus != nil {
		l.Bus = &bus.Name
	}
	return l
}

// User is someone who may sign in to the console.
type User struct {
	Name       string     `json:"name"`
	Role       model.Role `json:"role"`
	SignedInAt *time.Time `json:"signed_in_at"`
	Issuer     *string    `json:"issuer" doc:"The provider of single sign-on. This and the subject are null for a local user."`
	Subject    *string    `json:"subject"`
}

// UserOf describes a user.
func UserOf(u model.User) User {
	return User{Name: u.Name, Role: u.Role, SignedInAt: UTC(u.SignedInAt), Issuer: OrNull(u.Issuer), Subject: OrNull(u.Subject)}
}

// Token is a token of the API, without its secret.
type Token struct {
	Name      string     `json:"name"`
	Role      model.Role `json:"role"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	Expired   bool       `json:"expired"`
	UsedAt    *time.Time `json:"used_at" doc:"When it was last used, to within a minute."`
}

// TokenOf describes a token.
func TokenOf(t model.Token) Token {
	return Token{Name: t.Name, Role: t.Role, CreatedAt: t.CreatedAt.UTC(), ExpiresAt: UTC(t.ExpiresAt), Expired: t.IsExpired, UsedAt: UTC(t.UsedAt)}
}
