package kafka

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/internal/model"
)

// pemSource is a certificate or key, given as the path of a file or as pasted text; the text wins. A file is read when
// a client is made rather than when the path is saved, since it may exist only where the workers run.
type pemSource struct{ location, pasted string }

func (p pemSource) read() ([]byte, error) {
	if p.pasted != "" {
		return readPEM([]byte(p.pasted))
	}
	data, err := readFile(p.location)
	if err != nil {
		return nil, err
	}
	return readPEM(data)
}

func readFile(path string) ([]byte, error) {
	const largest = 10 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadableFile(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largest))
	if err != nil {
		return nil, unreadableFile(err)
	}
	return data, nil
}

func unreadableFile(err error) error {
	return model.Refuse(model.Invalid, "a certificate or key file cannot be read; give a full path that every process can open: %v", err)
}

var errJavaKeystore = model.Refuse(model.Invalid, "this is a Java keystore (JKS); for a CA, paste the output of keytool -list -rfc -keystore FILE; for a client key, run keytool -importkeystore -srckeystore FILE -destkeystore client.p12 -deststoretype PKCS12 and name client.p12 in ssl.keystore.location")

// isJavaKeystore knows JKS and JCEKS by their first bytes, also in base64, as secret stores hand them out.
func isJavaKeystore(data []byte) bool {
	for _, magic := range []string{"\xfe\xed\xfe\xed\x00\x00", "\xce\xce\xce\xce\x00\x00"} {
		if bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix(data, base64.StdEncoding.AppendEncode(nil, []byte(magic))) {
			return true
		}
	}
	return false
}

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END [A-Z0-9 ]+-----`)
	// pkcs12Start is a DER sequence that begins with version 3.
	pkcs12Start = regexp.MustCompile(`^30(80|81..|82....|83......)020103`)
)

// readPEM returns PEM that the standard library can parse. It repairs line breaks that pasting lost, indented or
// escaped, and converts what Windows saves: DER certificates and text with a byte order mark. Anything else is
// refused, and a keystore is refused with the command that converts it.
func readPEM(data []byte) ([]byte, error) {
	if certificate, err := x509.ParseCertificate(data); err == nil {
		return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), nil
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // Bytes that do not decode are not PEM either.
	text = pemBlock.ReplaceAllFunc(text, func(block []byte) []byte {
		parts := pemBlock.FindSubmatch(block)
		lines := strings.Fields(strings.NewReplacer(`\n`, " ", `\r`, " ").Replace(string(parts[2])))
		return []byte("\n-----BEGIN " + string(parts[1]) + "-----\n" + strings.Join(lines, "\n") + "\n-----END " + string(parts[1]) + "-----\n")
	})
	block, _ := pem.Decode(text)
	switch {
	case block != nil:
		return text, nil
	case isJavaKeystore(data):
		return nil, errJavaKeystore
	case pkcs12Start.MatchString(hex.EncodeToString(data[:min(len(data), 10)])):
		return nil, model.Refuse(model.Invalid, "this is a PKCS#12 keystore, not PEM; for a CA, paste the output of keytool -list -rfc -keystore FILE; for a client key, name the file in ssl.keystore.location")
	}
	return nil, model.Refuse(model.Invalid, "this is not PEM; give the whole text, from -----BEGIN to the end of the -----END line")
}
