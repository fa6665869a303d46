package handler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/model"
	"tidemark/internal/store"
)

var client = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// CloseConnections lets go of the connections that are kept open to services.
func CloseConnections() { client.CloseIdleConnections() }

// HTTP posts each message to a service.
type HTTP struct {
	Body
	module model.Module
	url    string
}

// NewHTTP takes a module whose headers are revealed.
func NewHTTP(module model.Module, method string, body Body) (*HTTP, error) {
	address := strings.TrimSuffix(module.URL, "/") + "/" + strings.TrimPrefix(method, "/")
	if _, err := url.Parse(address); err != nil || strings.Contains(method, "://") || strings.Contains("/"+method+"/", "/../") {
		return nil, model.Refuse(model.Invalid, "method %v is not a path under the module's address, such as orders/new", method)
	}
	return &HTTP{body, module, address}, nil
}

// Post is one message on its way to a service.
type Post struct {
	*HTTP
	origin  model.Origin
	message *model.Message
}

// Begin starts a post that has no message yet.
func (h *HTTP) Begin(origin model.Origin) *Post { return &Post{HTTP: h, origin: origin} }

// Add takes the one message. The body is sent unchanged, but unless it is binary data it must be text.
func (p *Post) Add(m *model.Message) error {
	p.message = m
	_, err := p.decode(m.Body)
	return err
}

// Apply makes the request. Every error is a *model.FaultError, and leaves tx usable.
func (p *Post) Apply(ctx context.Context, _ pgx.Tx) ([]model.Refusal, error) {
	waiting, cancel := context.WithTimeout(ctx, p.module.Timeout)
	defer cancel()
	// A time-out or a hang-up can be the message's doing only if the service got the message. The client may try a
	// second connection after a kept one has died, and then that one counts.
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(waiting, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(traced, http.MethodPost, p.url, bytes.NewReader(p.message.Body))
	var response *http.Response
	if err == nil {
		request.Header = p.headers()
		response, err = client.Do(request)
	}
	if err != nil {
		delivered := connected.Load() && ctx.Err() == nil
		return nil, p.failureOf(err, delivered, waiting.Err() != nil)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status has said what matters.
	if response.StatusCode/100 == 2 {
		return nil, nil
	}
	fault := faultOf(response.StatusCode)
	if fault == model.FaultOutage {
		answer = nil // It may differ each time, and then no outage would count as a repeat of the last.
	}
	failure := model.Fail(model.ReasonHTTPStatus, response.StatusCode, p.url, p.withoutSecrets(string(bytes.TrimSpace(answer))))
	return nil, &model.FaultError{Fault: fault, Err: failure, RetryAfter: retryAfter(response.Header, time.Now())}
}

// failureOf says whose fault it is that a request got no answer.
func (p *Post) failureOf(err error, delivered, timedOut bool) error {
	// Without the client's port, every attempt has the same cause.
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	} else {
		err = cmp.Or(errors.Unwrap(err), err)
	}
	switch {
	case !delivered:
		return &model.FaultError{Fault: model.FaultOutage, Err: model.Refuse(model.Invalid, "%v cannot be reached: %v", p.url, err)}
	case timedOut:
		return &model.FaultError{Fault: model.FaultUnanswered, Err: model.Refuse(model.Invalid, "%v gave no answer within %v", p.url, p.module.Timeout)}
	}
	return &model.FaultError{Fault: model.FaultUnanswered, Err: model.Refuse(model.Invalid, "%v hung up without an answer: %v", p.url, err)}
}

// retryAfter reads the header of that name, which holds seconds or a date. It is zero if there is none.
func retryAfter(header http.Header, now time.Time) time.Duration {
	// A longer wait is more likely a mistake, and nothing but a restart of the bus could end it.
	const longest = time.Hour
	text := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs // The two clocks may differ.
	}
	return min(max(until.Sub(now), 0), longest)
}

// withoutSecrets guards against a service that quotes the request in its answer.
func (p *Post) withoutSecrets(answer string) string {
	const shortest = 6
	for _, header := range p.module.Headers {
		for _, word := range append([]string{header.Value}, strings.Fields(header.Value)...) {
			if header.IsSecret() && len(word) >= shortest {
				answer = strings.ReplaceAll(answer, word, model.Mask)
			}
		}
	}
	return answer
}

func faultOf(status int) model.Fault {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return model.FaultOutage
	}
	switch status / 100 {
	case 4:
		return model.FaultMessage
	case 5:
		return model.FaultUnanswered
	}
	return model.FaultOutage // A redirect means that the module's address is wrong.
}

// Explain renders the error of the message.
func (*Post) Explain(_ context.Context, _ store.Querier, _ int, err error) model.Reason {
	return store.ReasonOf(err)
}

// Release implements Work.
func (*Post) Release() {}
