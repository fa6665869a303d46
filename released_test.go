package tidemark_test

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark"
)

// This is the released Go API. The tests do not compile if any of it changes. The structs are converted whole, because
// a program may fill them without naming their fields.
var (
	_ func()                                 = tidemark.Main
	_ func(string, string, tidemark.Handler) = tidemark.Handle
	_ func(string) error                     = tidemark.Cancel
	_ func(error) error                      = tidemark.Unavailable

	_ func(context.Context, pgx.Tx, tidemark.Message) error = tidemark.Handler(nil)

	_ = tidemark.Header(struct {
		Key   string
		Value []byte
	}{})
	_ = tidemark.Message(struct {
		Consumer   string
		Topic      string
		Partition  int32
		Offset     int64
		ProducedAt time.Time
		Key        []byte
		Body       []byte
		Headers    []tidemark.Header
	}{})
)
