package kafka

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"

	"tidemark/internal/dev/testenv"
)

func newCertificate(t *testing.T, name string) *testenv.Certificate {
	t.Helper()
	certificate, err := testenv.NewCertificate(name, nil)
	check(t, err)
	return certificate
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestACertificateIsReadHoweverItWasPastedOrSaved(t *testing.T) {
	authority := newCertificate(t, "authority")
	text := authority.PEM()
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	check(t, err)
	for name, given := range map[string]string{
		"as it is":            text,
		"on one line":         strings.ReplaceAll(text, "\n", " "),
		"indented":            "  " + strings.ReplaceAll(text, "\n", "\n  "),
		"with escaped breaks": strings.ReplaceAll(text, "\n", `\r\n`),
		"after other text":    "Alias name: ca\n" + text,
		"in UTF-16":           utf16,
		"in DER":              string(authority.Raw),
	} {
		clean, err := readPEM([]byte(given))
		block, _ := pem.Decode(clean)
		if err != nil || block == nil || !bytes.Equal(block.Bytes, authority.Raw) {
			t.Errorf("%s: got %q, %v", name, clean, err)
		}
	}
}

func TestAKeystoreWherePEMIsExpectedIsRecognised(t *testing.T) {
	const javaKeystore = "\xfe\xed\xfe\xed\x00\x00\x00\x02\x00\x00\x00\x01"
	authority := newCertificate(t, "authority")
	truststore, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority.Certificate}, "s3cret")
	check(t, err)
	for _, c := range []struct{ key, value, cause string }{
		{"ssl.ca.location", writeFile(t, javaKeystore), "this is a Java keystore (JKS); for a CA, paste the output of keytool -list -rfc"},
		{"ssl.keystore.location", writeFile(t, javaKeystore), "keytool -importkeystore"},
		{"ssl.ca.pem", base64.StdEncoding.EncodeToString([]byte(javaKeystore)), "Java keystore"},
		{"ssl.ca.location", writeFile(t, string(truststore)), "this is a PKCS#12 keystore"},
		{"ssl.truststore.location", "client.jks", "paste it into ssl.ca.pem"},
		{"ssl.ca.pem", authority.PEM()[:200], "this is not PEM"},
		{"ssl.ca.pem", authority.KeyPEM(), "it holds no certificate"},
		{"ssl.certificate.pem", authority.PEM(), "give both the certificate and its key"},
	} {
		expectRefusal(t, parseAndCheck("security.protocol", "SSL", c.key, c.value), c.cause)
	}
}

func TestAClientKeyOpensOnlyWithItsPasswordAndItsCertificate(t *testing.T) {
	client := newCertificate(t, "client")
	keystore, err := pkcs12.Modern.Encode(client.Key, client.Certificate, nil, "s3cret")
	check(t, err)
	keystoreFile := writeFile(t, string(keystore))
	encrypted, err := pkcs8.MarshalPrivateKey(client.Key, []byte("s3cret"), nil)
	check(t, err)
	encryptedPEM := string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}))
	withKeystore := func(password string) error {
		return parseAndCheck("ssl.keystore.location", keystoreFile, "ssl.keystore.password", password)
	}
	withKey := func(key, password string) error {
		return parseAndCheck("ssl.certificate.pem", client.PEM(), "ssl.key.pem", key, "ssl.key.password", password)
	}

	check(t, withKeystore("s3cret"))
	check(t, withKey(encryptedPEM, "s3cret"))
	expectRefusal(t, withKeystore("wrong"), "open with ssl.keystore.password")
	expectRefusal(t, withKey(encryptedPEM, "wrong"), "ssl.key.password does not open it")
	expectRefusal(t, withKey(newCertificate(t, "another").KeyPEM(), ""), "are not a pair")
}

func TestAMissingFilePassesTheCheckButNotTheMakingOfAClient(t *testing.T) {
	settings, err := Parse(unusedNode, parameters("security.protocol", "SSL", "ssl.ca.location", filepath.Join(t.TempDir(), "ca.pem")))
	check(t, err)
	check(t, settings.Check())
	_, err = settings.NewClient()
	expectRefusal(t, err, "give a full path that every process can open")
}
