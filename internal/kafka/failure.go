package kafka

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// connectFailure remembers why the last connection failed, since franz-go retries until the
// deadline and then reports only that.
type connectFailure struct{ last atomic.Pointer[error] }

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (f *connectFailure) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		f.last.Store(&err)
	}
}

// or returns the remembered cause in place of a bare time-out.
func (f *connectFailure) or(err error) error {
	if last := f.last.Load(); last != nil && *last != nil && errors.Is(err, context.DeadlineExceeded) {
		return *last
	}
	return err
}
