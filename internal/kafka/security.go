package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"tidemark/internal/model"
)

// security holds its protocol and mechanism in lower case.
type security struct {
	protocol, mechanism, username, password string
	authority, certificate, key             pemSource
}

// pemSource is read when a client is made, since the file may exist only where the workers run.
type pemSource struct{ location, pasted string }

func (p pemSource) given() bool { return p != pemSource{} }

func (p pemSource) read() ([]byte, error) {
	if p.pasted != "" || p.location == "" {
		return []byte(p.pasted), nil
	}
	data, err := os.ReadFile(p.location)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "a certificate or key file cannot be read: %v", err)
	}
	return data, nil
}

func (s security) usesSASL() bool { return strings.HasPrefix(s.protocol, "sasl_") }
func (s security) usesTLS() bool  { return strings.HasSuffix(s.protocol, "ssl") }

func (s security) check() error {
	if s.usesSASL() && (s.mechanism == "" || s.username == "" || s.password == "") {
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
		config, err := s.tlsConfig()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	return options, nil
}

func (s security) saslMechanism() sasl.Mechanism {
	switch login := (scram.Auth{User: s.username, Pass: s.password}); s.mechanism {
	case "scram-sha-256":
		return login.AsSha256Mechanism()
	case "scram-sha-512":
		return login.AsSha512Mechanism()
	}
	return plain.Auth{User: s.username, Pass: s.password}.AsMechanism()
}

func (s security) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.authority.given() {
		authority, err := s.authority.read()
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, model.Refuse(model.Invalid, "the CA is not a PEM certificate; one begins with -----BEGIN CERTIFICATE-----")
		}
	}
	if !s.certificate.given() && !s.key.given() {
		return config, nil
	}
	certificate, err := s.certificate.read()
	if err != nil {
		return nil, err
	}
	key, err := s.key.read()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the client certificate and key must be a matching pair in unencrypted PEM: %v", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
