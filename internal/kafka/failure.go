package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/model"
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

// or returns the cause of the last failed connection if err is only a time-out, and err otherwise. A connection that
// succeeds clears the cause.
func (f *connectFailure) or(err error) error {
	if last := f.last.Load(); last != nil && *last != nil && errors.Is(err, context.DeadlineExceeded) {
		return *last
	}
	return err
}

// unanswered is the error for a request that got no answer. It names the nodes and the likely cause.
func (c *Client) unanswered(err error) error {
	return model.Refuse(model.Unavailable, "Kafka at %v does not answer: %v", strings.Join(c.settings.nodes, ", "), withAdvice(c.lastFailure.or(err)))
}

// withAdvice adds the way out to the failures that a wrong parameter causes.
func withAdvice(err error) model.Phrase {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case untrusted:
		return model.Say("its certificate is not trusted; give its CA in ssl.ca.pem, and use a host name that the certificate has: %v", err)
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism):
		return refusedLogin(err)
	// When a TLS port answers a plain client, franz-go says so only in the text of its error.
	case notTLS || hungUp || strings.Contains(err.Error(), "tls alert record"):
		return model.Say("check that security.protocol is the one that this port expects: %v", err)
	}
	return model.PhraseOf(err)
}

func refusedLogin(err error) model.Phrase {
	return model.Say("the broker refused the login; check the mechanism, the user and the password: %v", err)
}
