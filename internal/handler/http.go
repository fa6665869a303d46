package handler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/convert"
	"tidemark/internal/model"
	"tidemark/internal/store"
)

var client = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 256, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// CloseConnections lets go of the connections that are kept open to services.
func CloseConnections() { client.CloseIdleConnections() }

// HTTP posts messages to a service, each alone or in batches.
type HTTP struct {
	Body
	module      model.Module
	url         string
	expectation convert.Expectation
}

// NewHTTP takes a module whose headers are revealed.
func NewHTTP(module model.Module, method string, body Body) (*HTTP, error) {
	address := strings.TrimSuffix(module.URL, "/") + "/" + strings.TrimPrefix(method, "/")
	if _, err := url.Parse(address); err != nil || strings.Contains(method, "://") || strings.Contains("/"+method+"/", "/../") {
		return nil, model.Refuse(model.Invalid, "method %v is not a path under the module's address, such as orders/new", method)
	}
	expectation, err := convert.CompileExpectation(module.SuccessWhen)
	return &HTTP{Body: body, module: module, url: address, expectation: expectation}, err
}

// Post is one request on its way to a service.
type Post struct {
	*HTTP
	origin model.Origin
	// message and key are set if the module has no batches, and batch is used if it has.
	message *model.Message
	key     string
	batch   batch
}

// Begin starts a post that has no message yet.
func (h *HTTP) Begin(origin model.Origin) *Post { return &Post{HTTP: h, origin: origin} }

// Add takes a message under the origin's idempotency key.
func (p *Post) Add(m *model.Message) error { return p.AddWithKey(m, p.origin.IdempotencyKey) }

// AddWithKey implements Request. Unless the body is binary data, it must be text.
func (p *Post) AddWithKey(m *model.Message, idempotencyKey string) error {
	text, err := p.decode(m.Body)
	switch {
	case err != nil:
		return err
	case p.module.Batch > 0:
		return p.batch.add(p.elementOf(m, text, idempotencyKey))
	}
	p.message = m
	p.key = idempotencyKey
	return nil
}

func (p *Post) content() (body []byte, header http.Header) {
	if p.module.Batch > 0 {
		return p.batch.body(), p.batchHeaders()
	}
	return p.message.Body, p.headers()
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
	body, header := p.content()
	request, err := http.NewRequestWithContext(traced, http.MethodPost, p.url, bytes.NewReader(body))
	var response *http.Response
	if err == nil {
		request.Header = header
		response, err = client.Do(request)
	}
	if err != nil {
		delivered := connected.Load() && ctx.Err() == nil
		return nil, p.failureOf(err, delivered, waiting.Err() != nil)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, p.refusalIn(response)
	}
	if len(p.module.SuccessWhen) == 0 {
		_, _ = readAnswer(response, longestRefusal) // The status has said what matters. Reading keeps the connection.
		return nil, nil
	}
	answer, err := readAnswer(response, longestAnswer+1)
	if err != nil {
		return nil, p.failureOf(err, ctx.Err() == nil, waiting.Err() != nil)
	}
	return nil, p.checkAnswer(response, answer)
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

// longestPause bounds a module's Retry-After, since a longer wait is more likely a mistake.
const longestPause = time.Hour

// RetryAfter reads the header of that name, which holds seconds or a date, and gives at most longest. It is zero if
// there is none.
func RetryAfter(header http.Header, now time.Time, longest time.Duration) time.Duration {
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
