// Package tidemark lets a program add its own handlers to Tidemark. Register them with Handle, then call Main.
package tidemark

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/cli"
	"tidemark/internal/handler"
	"tidemark/internal/model"
)

// Main runs Tidemark's command line, and exits with its status.
func Main() { os.Exit(cli.Main()) }

// Message is a Kafka record. A nil Key, Body or header Value is null.
type Message struct {
	Consumer   string
	Topic      string
	Partition  int32
	Offset     int64
	ProducedAt time.Time
	Key        []byte
	// Body is UTF-8 text or, for a consumer with binary data, the bytes as they came. A tombstone's is nil.
	Body    []byte
	Headers []Header
}

// Header is one of a message's headers, which keep their order and duplicates.
type Header struct {
	Key   string
	Value []byte
}

// Handler processes one message within 30 seconds. What it does in tx commits with the message's status, once.
// It may be called again for a message whose transaction was rolled back, and from several goroutines.
//
// Returning nil processes the message. An error from PostgreSQL is judged as it would be from a SQL handler.
// Any other error, or a panic, fails the message; see Cancel and Unavailable.
type Handler func(ctx context.Context, tx pgx.Tx, m Message) error

// Handle registers a handler under a module and a method, which a consumer's topic then names.
// It panics if they are taken.
func Handle(module, method string, h Handler) {
	call := func(ctx context.Context, tx pgx.Tx, origin model.Origin, m model.Message) error {
		message := Message{origin.Consumer, origin.Topic, origin.Partition, m.Offset, m.ProducedAt, m.Key, m.Body, nil}
		for _, header := range m.Headers {
			message.Headers = append(message.Headers, Header(header))
		}
		return h(ctx, tx, message)
	}
	if !handler.Register(model.Handler{Module: module, Method: method}, call) {
		panic(fmt.Sprintf("tidemark: handler %s.%s is registered twice", module, method))
	}
}

// Cancel is what a handler returns to cancel its message with a reason. What it has written stays.
func Cancel(reason string) error { return model.Cancel(model.ReasonCancelledByHandler, reason) }

// Unavailable marks an error as not the message's fault: nothing fails, and the consumer waits and tries again.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	return &model.FaultError{Fault: model.FaultOutage, Err: err}
}
