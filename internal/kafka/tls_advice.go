package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"time"

	"tidemark/internal/model"
)

// certificateAdvice names what is wrong with a certificate, and the way out. It is zero for any other error.
func certificateAdvice(err error) model.Phrase {
	if wrongHost, ok := errors.AsType[x509.HostnameError](err); ok {
		return hostAdvice(wrongHost)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return validityAdvice(invalid)
	}
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	if unknownAuthority || unverified {
		// The library gives this cause only in its text.
		if strings.Contains(err.Error(), "insecure algorithm") {
			return model.Say("its certificate is signed with an algorithm that is not safe, such as SHA-1; reissue it with SHA-256: %v", err)
		}
		return model.Say("check the CA, since its certificate is not trusted; give its CA in ssl.ca.pem, with any intermediate one that the broker does not send: %v", err)
	}
	// A TLS alert from the other side has no exported type.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate") {
		return model.Say("the broker refused the client certificate, or needs one; check ssl.certificate.pem, its dates, and that the broker trusts its CA: %v", err)
	}
	return model.Phrase{}
}

func hostAdvice(wrong x509.HostnameError) model.Phrase {
	names := append([]string{}, wrong.Certificate.DNSNames...)
	for _, address := range wrong.Certificate.IPAddresses {
		names = append(names, address.String())
	}
	if len(names) == 0 {
		return model.Say("its certificate has only a Common Name (%v), and hosts are checked against Subject Alternative Names; reissue it with one for %v, or set ssl.endpoint.identification.algorithm to none, which still checks the CA",
			wrong.Certificate.Subject.CommonName, wrong.Host)
	}
	return model.Say("its certificate is for %v, not for %v; use one of those names in nodes and advertised.listeners, or reissue the certificate",
		strings.Join(names, ", "), wrong.Host)
}

func validityAdvice(invalid x509.CertificateInvalidError) model.Phrase {
	certificate := invalid.Cert
	switch {
	case invalid.Reason != x509.Expired:
		return model.Say("its certificate, or that of a CA, may not be used in this way; reissue it: %v", invalid)
	case time.Now().Before(certificate.NotBefore):
		return model.Say("the certificate of %v is not valid until %v; check this server's clock", certificate.Subject, certificate.NotBefore.UTC().Format(time.RFC3339))
	}
	return model.Say("the certificate of %v expired at %v; renew it", certificate.Subject, certificate.NotAfter.UTC().Format(time.RFC3339))
}
