package kafka

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"tidemark/internal/dev/testenv"
)

func TestARefusedCertificateIsBlamedForItsOwnFault(t *testing.T) {
	authority := newCertificate(t, "authority")
	stranger := newCertificate(t, "stranger")
	expire := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	dropNames := func(c *x509.Certificate) { c.IPAddresses = nil }
	for _, c := range []struct {
		name, identification string
		issuer               *testenv.Certificate
		spoil                func(*x509.Certificate)
		// cause is empty if the connection works.
		cause string
	}{
		{"only a Common Name", "https", authority, dropNames, "only a Common Name (broker)"},
		{"only a Common Name, with the advice followed", "none", authority, dropNames, ""},
		{"another host", "https", authority, func(c *x509.Certificate) { c.IPAddresses = []net.IP{net.IPv4(192, 0, 2, 1)} }, "is for 192.0.2.1, not for 127.0.0.1"},
		{"expired", "https", authority, expire, "CN=broker expired at"},
		{"expired, with no check of the host", "none", authority, expire, "CN=broker expired at"},
		{"not yet valid", "https", authority, func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) }, "is not valid until"},
		{"an unknown authority", "none", stranger, func(*x509.Certificate) {}, "give its CA in ssl.ca.pem"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			broker, err := testenv.NewCertificate("broker", c.issuer)
			check(t, err)
			c.spoil(broker.Certificate)
			der, err := x509.CreateCertificate(rand.Reader, broker.Certificate, c.issuer.Certificate, broker.Key.Public(), c.issuer.Key)
			check(t, err)
			cluster := startKafka(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: broker.Key}}}))
			settings, err := Parse(cluster.ListenAddrs(),
				parameters("security.protocol", "SSL", "ssl.ca.pem", authority.PEM(), "ssl.endpoint.identification.algorithm", c.identification))
			check(t, err)
			client, err := settings.NewClient()
			check(t, err)
			defer client.Close()

			_, err = client.Topics(t.Context())
			if c.cause == "" {
				check(t, err)
				return
			}
			expectRefusal(t, err, c.cause)
			findings := settings.Diagnose(t.Context(), Needs{})[0].Findings
			if last := findings[len(findings)-1].Detail.String(); !strings.Contains(last, c.cause) {
				t.Errorf("the connection test says %q", last)
			}
		})
	}
}
