package kafka

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"tidemark/internal/model"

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

func (c *Client) unanswered(err error) error {
	return model.Refuse(model.Unavailable, "Kafka at %v does not answer: %v", strings.Join(c.settings.nodes, ", "), c.lastFailure.or(err))
}
