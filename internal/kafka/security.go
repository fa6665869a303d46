package kafka

import (
	"cmp"
	"context"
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
type oidc struct{ url, client, secret, scope, extensions string }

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

func (s security) options() ([]kgo.Opt, error) {
	var options []kgo.Opt
	if s.usesSASL() {
		options = append(options, kgo.SASL(s.saslMechanism()))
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

func (s security) saslMechanism() sasl.Mechanism {
	login := scram.Auth{User: s.username, Pass: s.password}
	switch s.mechanism {
	case "scram-sha-256":
		return login.AsSha256Mechanism()
	case "scram-sha-512":
		return login.AsSha512Mechanism()
	case "oauthbearer":
		return s.oidc.mechanism()
	}
	return plain.Auth{User: s.username, Pass: s.password}.AsMechanism()
}

func (o oidc) mechanism() sasl.Mechanism {
	config := clientcredentials.Config{ClientID: o.client, ClientSecret: o.secret, TokenURL: o.url, Scopes: strings.Fields(o.scope)}
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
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
	})
}
