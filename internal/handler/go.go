package handler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

// Func is a handler that is compiled in.
type Func func(ctx context.Context, tx pgx.Tx, origin model.Origin, m model.Message) error

var (
	goHandlersMu sync.RWMutex
	goHandlers   = map[model.Handler]Func{}
)

// Register adds a Go handler, and reports false if its name is taken.
func Register(name model.Handler, call Func) bool {
	goHandlersMu.Lock()
	defer goHandlersMu.Unlock()
	if goHandlers[name] != nil {
		return false
	}
	goHandlers[name] = call
	return true
}

// Registered lists the Go handlers.
func Registered() []model.Handler {
	goHandlersMu.RLock()
	defer goHandlersMu.RUnlock()
	return slices.SortedFunc(maps.Keys(goHandlers), func(a, b model.Handler) int {
		return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.Method, b.Method))
	})
}

// Go calls a compiled-in function.
type Go struct {
	Body
	call Func
}

// NewGo returns nil if no function has that name.
func NewGo(name model.Handler, body Body) *Go {
	goHandlersMu.RLock()
	defer goHandlersMu.RUnlock()
	if goHandlers[name] == nil {
		return nil
	}
	return &Go{body, goHandlers[name]}
}

// goTimeout bounds a call. Its transaction may stand idle for a little longer, which bounds how long a frozen process holds it.
const goTimeout = 30 * time.Second

// Invocation is one message on its way to a Go function.
type Invocation struct {
	*Go
	origin  model.Origin
	message model.Message
}

// Begin starts an invocation that has no message yet.
func (h *Go) Begin(origin model.Origin) *Invocation { return &Invocation{Go: h, origin: origin} }

// Add takes a copy of the one message, since the function may change or keep what it is given.
func (i *Invocation) Add(m *model.Message) error {
	body, err := i.decode(m.Body)
	i.message = model.Message{Offset: m.Offset, ProducedAt: m.ProducedAt, Key: bytes.Clone(m.Key), Body: bytes.Clone(body)}
	for _, header := range m.Headers {
		i.message.Headers = append(i.message.Headers, model.Header{Key: header.Key, Value: bytes.Clone(header.Value)})
	}
	return err
}

// Apply calls the function, and says whose fault an error is.
func (i *Invocation) Apply(ctx context.Context, tx pgx.Tx) ([]model.Refusal, error) {
	if _, err := tx.Exec(ctx, fmt.Sprintf(`set local idle_in_transaction_session_timeout = %d`, (goTimeout+5*time.Second).Milliseconds())); err != nil {
		return nil, err
	}
	calling, cancel := context.WithTimeout(ctx, goTimeout)
	defer cancel()
	err := i.invoke(calling, tx)
	conn := tx.Conn().PgConn()
	cancellation, cancelled := errors.AsType[*model.Cancellation](err)
	_, classified := errors.AsType[*model.FaultError](err)
	switch succeeded := err == nil || cancelled; {
	case succeeded && conn.IsBusy():
		err = &model.FaultError{Fault: model.FaultMessage, Err: model.Refuse(model.Invalid, "the handler left a query's rows open; close them before it returns")}
	case succeeded && conn.TxStatus() != 'T':
		err = &model.FaultError{Fault: model.FaultMessage, Err: model.Refuse(model.Invalid, "the handler went on after an error in SQL; return the error, or use a savepoint")}
	case cancelled:
		return []model.Refusal{{Reason: cancellation.Reason}}, nil
	case err == nil:
		return nil, nil
	case classified || store.IsServerError(err):
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		err = &model.FaultError{Fault: model.FaultUnanswered, Err: err}
	case ctx.Err() == nil && !conn.IsClosed():
		err = &model.FaultError{Fault: model.FaultMessage, Err: err}
	}
	return nil, &model.CulpritError{Err: err}
}

func (i *Invocation) invoke(ctx context.Context, tx pgx.Tx) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = &model.FaultError{Fault: model.FaultMessage, Err: model.Fail(model.ReasonPanic, panicked, string(debug.Stack()))}
		}
	}()
	return i.call(ctx, lent{tx}, i.origin, i.message)
}

// lent is a transaction that its borrower cannot end.
type lent struct{ pgx.Tx }

var errLent = model.Refuse(model.Invalid, "a handler may not end its transaction: Tidemark commits it with the message's status")

func (lent) Commit(context.Context) error   { return errLent }
func (lent) Rollback(context.Context) error { return errLent }

// Explain renders the error of the message.
func (*Invocation) Explain(_ context.Context, _ store.Querier, _ int, err error) model.Reason {
	return store.ReasonOf(err)
}

// Release implements Work.
func (*Invocation) Release() {}
