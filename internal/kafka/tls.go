package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"tidemark/internal/model"
)

// tlsSettings are the ssl.* parameters. With verify off, any certificate is accepted. With identification "none", the
// certificate must be signed by the CA but may name any host.
type tlsSettings struct {
	authority, certificate, key pemSource
	keyPassword                 string
	keystore, keystorePassword  string
	verify                      bool
	identification              string
}

// checkLocalFiles reports a certificate or key that cannot be used. If any named file is missing it checks nothing,
// because the files may exist only where the workers run.
func (t tlsSettings) checkLocalFiles() error {
	for _, path := range []string{t.authority.location, t.certificate.location, t.key.location, t.keystore} {
		if path == "" {
			continue
		}
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	_, err := t.config()
	return err
}

func (t tlsSettings) config() (*tls.Config, error) {
	roots, err := t.roots()
	if err != nil {
		return nil, model.Within(model.Say("the CA"), err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, InsecureSkipVerify: !t.verify || t.identification == "none"}
	if t.verify && t.identification == "none" {
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, roots) }
	}
	identity, err := t.identity()
	if identity != nil {
		// Sent even if the broker names other issuers, so that a refusal says why.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil }
	}
	return config, model.Within(model.Say("the client certificate"), err)
}

// verifyChain checks who signed a certificate, but not whom it names.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

// roots loads the CA from text, a file or a directory. It returns nil, which means the system's authorities, if no CA
// is set or its location is librdkafka's special value "probe".
func (t tlsSettings) roots() (*x509.CertPool, error) {
	if t.authority == (pemSource{}) || t.authority == (pemSource{location: "probe"}) {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if entries, err := os.ReadDir(t.authority.location); err == nil {
		for _, entry := range entries {
			// A directory of certificates holds other files too, so one that cannot be read is skipped.
			text, _ := pemSource{location: filepath.Join(t.authority.location, entry.Name())}.read()
			pool.AppendCertsFromPEM(text)
		}
		return pool, nil
	}
	text, err := t.authority.read()
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = model.Refuse(model.Invalid, "it holds no certificate; one begins with -----BEGIN CERTIFICATE-----")
	}
	return pool, err
}

// identity returns nil if no client certificate is set.
func (t tlsSettings) identity() (*tls.Certificate, error) {
	switch {
	case t.keystore != "":
		return t.openKeystore()
	case t.certificate == pemSource{} && t.key == pemSource{}:
		return nil, nil
	case t.certificate == pemSource{} || t.key == pemSource{}:
		return nil, model.Refuse(model.Invalid, "give both the certificate and its key")
	}
	certificate, err := t.certificate.read()
	if err != nil {
		return nil, err
	}
	key, err := t.key.read()
	if err != nil {
		return nil, err
	}
	key, err = decryptKey(key, t.keyPassword)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the certificate and the key are not a pair: %v", err)
	}
	return &pair, nil
}

// decryptKey opens an encrypted PKCS#8 key. A key that is not encrypted is returned as it is.
func decryptKey(text []byte, password string) ([]byte, error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED") {
			return nil, model.Refuse(model.Invalid, "the key is encrypted in OpenSSL's old way; convert it with: openssl pkcs8 -topk8 -in OLD -out NEW")
		}
		if block.Type != "ENCRYPTED PRIVATE KEY" {
			continue
		}
		key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(password))
		if err != nil {
			return nil, model.Refuse(model.Invalid, "the key is encrypted, and ssl.key.password does not open it")
		}
		plain, err := x509.MarshalPKCS8PrivateKey(key)
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), err
	}
	return text, nil
}

func (t tlsSettings) openKeystore() (*tls.Certificate, error) {
	data, err := readFile(t.keystore)
	if err != nil {
		return nil, err
	}
	if isJavaKeystore(data) {
		return nil, errJavaKeystore
	}
	key, leaf, chain, err := pkcs12.DecodeChain(data, t.keystorePassword)
	if err != nil {
		return nil, model.Refuse(model.Invalid, "the keystore must be PKCS#12, and open with ssl.keystore.password: %v", err)
	}
	identity := &tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, certificate := range chain {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return identity, nil
}
