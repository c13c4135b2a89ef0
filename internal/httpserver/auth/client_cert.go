package auth

import (
	"errors"
	"slices"
	"time"

	"example.com/headgate/internal/openapi"
)

func newClientCertScheme(names []string) (s Scheme, err error) {
	if len(names) == 0 || slices.Contains(names, "") {
		err = errors.New(`expected the names of certificates, or "*"`)
	}
	return Scheme{OpenAPI: openapi.Node{"type": "mutualTLS"}, check: func(x *Attempt) error {
		if x.Request.TLS == nil || len(x.Request.TLS.VerifiedChains) == 0 {
			return errNoCredentials
		}
		cert := x.Request.TLS.VerifiedChains[0][0]
		if time.Now().After(cert.NotAfter) { // the certificate may have expired since the handshake
			return newUnauthorizedError("the client certificate has expired")
		}
		certNames := slices.Concat([]string{cert.Subject.CommonName}, cert.DNSNames, cert.EmailAddresses)
		for _, uri := range cert.URIs {
			certNames = append(certNames, uri.String())
		}
		for _, name := range certNames {
			if name != "" && (slices.Contains(names, name) || slices.Contains(names, "*")) {
				x.Caller.Name = name
				return nil
			}
		}
		return newUnauthorizedError("the client certificate has no name that this route takes")
	}}, err
}
