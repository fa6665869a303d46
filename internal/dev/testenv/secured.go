package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The one login that the secured listeners know.
const (
	KafkaUser     = "erp"
	KafkaPassword = "s3cret-of-the-broker"
)

// securedProperties come after the plain ones, and override them. OAUTHBEARER takes any unsigned token.
const securedProperties = `
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,LOGIN://%[3]s,MUTUAL://%[4]s,MISLEADING://%[5]s
advertised.listeners=PLAINTEXT://%[1]s,LOGIN://%[3]s,MUTUAL://%[4]s,MISLEADING://%[6]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LOGIN:SASL_SSL,MUTUAL:SSL,MISLEADING:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN,OAUTHBEARER
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[7]s="%[8]s";
listener.name.login.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
`

// Secured is a broker's further listeners.
type Secured struct {
	// Login is SASL_SSL, and Mutual is TLS that asks for a client certificate.
	Login, Mutual string
	// Misleading tells clients to use Advertised, where nothing listens.
	Misleading, Advertised string
	Authority              *Certificate
}

func secure(dir string, addresses []string) (*Secured, error) {
	authority, err := NewCertificate("authority", nil)
	if err != nil {
		return nil, err
	}
	broker, err := NewCertificate("broker", authority)
	if err != nil {
		return nil, err
	}
	return &Secured{addresses[2], addresses[3], addresses[4], addresses[5], authority}, errors.Join(
		os.WriteFile(filepath.Join(dir, "ca.pem"), []byte(authority.PEM()), 0o600),
		os.WriteFile(filepath.Join(dir, "broker.pem"), []byte(broker.KeyPEM()+broker.PEM()), 0o600))
}

// Certificate is a certificate for 127.0.0.1 with its key.
type Certificate struct {
	*x509.Certificate
	Key *ecdsa.PrivateKey
}

// NewCertificate makes a certificate, or with no issuer an authority.
func NewCertificate(name string, issuer *Certificate) (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	made := &Certificate{Key: key, Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}}
	if issuer == nil {
		issuer = made
	}
	der, err := x509.CreateCertificate(rand.Reader, made.Certificate, issuer.Certificate, key.Public(), issuer.Key)
	if err == nil {
		made.Certificate, err = x509.ParseCertificate(der)
	}
	return made, err
}

// PEM is the certificate as text.
func (c *Certificate) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

// KeyPEM is the key as text.
func (c *Certificate) KeyPEM() string {
	der, _ := x509.MarshalPKCS8PrivateKey(c.Key) // An ECDSA key always marshals.
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
