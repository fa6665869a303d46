package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"tidemark/internal/model"
)

// security is how a client encrypts its connection and signs in. The protocol and the mechanism are in lower case, and
// an empty protocol means plaintext.
type security struct {
	protocol, mechanism, username, password string

	oidc oidc
	tls  tlsSettings
}

// oidc fetches OAUTHBEARER tokens with client credentials.
type oidc struct {
	url, client, secret, scope, extensions string
	// authority is the CA of the token endpoint. Without one, the system's are used.
	authority pemSource
}

func (s security) usesSASL() bool { return strings.HasPrefix(s.protocol, "sasl_") }
func (s security) usesTLS() bool  { return strings.HasSuffix(s.protocol, "ssl") }

// check refuses a SASL protocol that lacks part of its login.
func (s security) check() error {
	switch {
	case !s.usesSASL():
		return nil
	case s.mechanism == "oauthbearer":
		if s.oidc.url == "" || s.oidc.client == "" || s.oidc.secret == "" {
			return model.Refuse(model.Invalid, "OAUTHBEARER needs sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret")
		}
	case s.mechanism == "" || s.username == "" || s.password == "":
		return model.Refuse(model.Invalid, "security.protocol %v needs sasl.mechanism, sasl.username and sasl.password", s.protocol)
	}
	return nil
}

func (s security) options(timeout time.Duration) ([]kgo.Opt, error) {
	var options []kgo.Opt
	if s.usesSASL() {
		mechanism, err := s.saslMechanism(timeout)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	if s.usesTLS() {
		config, err := s.tls.config()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	return options, nil
}

func (s security) saslMechanism(timeout time.Duration) (sasl.Mechanism, error) {
	login := scram.Auth{User: s.username, Pass: s.password}
	switch s.mechanism {
	case "scram-sha-256":
		return login.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return login.AsSha512Mechanism(), nil
	case "oauthbearer":
		return s.oidc.mechanism(timeout)
	}
	return plain.Auth{User: s.username, Pass: s.password}.AsMechanism(), nil
}

func (o oidc) mechanism(timeout time.Duration) (sasl.Mechanism, error) {
	roots, err := tlsSettings{authority: o.authority}.roots()
	if err != nil {
		return nil, model.Within(model.Verbatim("https.ca"), err)
	}
	config := clientcredentials.Config{ClientID: o.client, ClientSecret: o.secret, TokenURL: o.url, Scopes: strings.Fields(o.scope)}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}}
	client := &http.Client{Timeout: max(timeout, defaultRequestTimeout), Transport: transport}
	tokens := config.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	extensions := map[string]string{}
	for pair := range strings.SplitSeq(o.extensions, ",") {
		if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
			extensions[name] = value
		}
	}
	return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
		token, err := tokens.Token()
		// The library's own message quotes the whole answer, which may repeat the secret.
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			err = errors.New(cmp.Or(refused.ErrorCode, refused.Response.Status))
		}
		if err != nil {
			return oauth.Auth{}, model.Refuse(model.Unavailable, "the token endpoint gave no token: %v", err)
		}
		return oauth.Auth{Token: token.AccessToken, Extensions: extensions}, nil
	}), nil
}
