package kafka

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/deadline"
	"tidemark/internal/model"
)

const (
	defaultDialTimeout    = 10 * time.Second
	defaultRequestTimeout = 10 * time.Second
	// metadataRetryTime is how long a failed request for metadata is repeated. Nearly every call begins with one, so
	// a cluster that refuses connections is reported this soon, however long a slow one would be waited for.
	metadataRetryTime = 2 * time.Second
)

// requestTimeout is how long a broker may take over one request: socket.timeout.ms. franz-go enforces it.
func (s Settings) requestTimeout() time.Duration {
	return cmp.Or(s.socketTimeout, defaultRequestTimeout)
}

// connectTimeout is how long it may take to open a connection: socket.connection.setup.timeout.ms.
func (s Settings) connectTimeout() time.Duration { return cmp.Or(s.dialTimeout, defaultDialTimeout) }

// SocketTimeout returns socket.timeout.ms, or zero if the parameters do not set it.
func SocketTimeout(parameters model.Parameters) time.Duration {
	var s Settings
	if p := parameters.Get("socket.timeout.ms"); p != nil {
		_ = s.set(*p) // Checked when it was saved.
	}
	return s.socketTimeout
}

// retryTime is how long after its first attempt a failed request may be sent again.
func (s Settings) retryTime(key int16) time.Duration {
	switch kmsg.Key(key) {
	case kmsg.Metadata:
		return metadataRetryTime
	case kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat:
		return s.group().session
	default:
		return max(s.requestTimeout(), defaultRequestTimeout)
	}
}

// beginCall returns the context for one call to the cluster. Its deadline is only a backstop, since each request has
// a time-out of its own: a call may have to connect, agree on versions, sign in and find its broker before it can ask.
// A page's clock stands still until end is called.
func (s Settings) beginCall(ctx context.Context) (_ context.Context, end func()) {
	const mostRequests = 12
	resume := deadline.Pause(ctx)
	ctx, cancel := context.WithTimeout(ctx, 2*s.connectTimeout()+mostRequests*s.requestTimeout())
	return ctx, func() {
		cancel()
		resume()
	}
}

// beginCall is Settings.beginCall, and also keeps a shared client open until the call ends; see [Clients].
func (c *Client) beginCall(ctx context.Context) (_ context.Context, end func()) {
	ctx, endCall := c.settings.beginCall(ctx)
	return ctx, func() {
		endCall()
		runtime.KeepAlive(c)
	}
}
