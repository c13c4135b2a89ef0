// Package auth authenticates HTTP requests: by bearer token, JWT, password, write key, client certificate or signature.
package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/headgate/internal/openapi"
	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/routes"
)

// Scheme is one authentication method of a route.
type Scheme struct {
	// Name is the scheme's key in YAML.
	Name string
	// OpenAPI is the scheme's entry under securitySchemes.
	OpenAPI openapi.Node
	// check verifies the headers, and may set the caller's name and claims. If it needs the body, it sets x.checkWire
	// or x.checkBody. It returns errNoCredentials if the request has no credentials of this scheme.
	check func(x *Attempt) error
}

// Attempt is the authentication of one request. Set Request and KeySets, and call [Attempt.Authenticate]. Then, when
// the body has arrived, call [Attempt.VerifyWireBody] and [Attempt.VerifyBody].
type Attempt struct {
	Request *http.Request
	KeySets *KeySetCache

	// Caller is the authenticated identity, without its Address.
	Caller routes.Caller
	// Signatures has the digest of a signed body's HMAC under each secret, for detecting replays.
	Signatures []requestmeta.Digest
	// SignatureFormat is nil unless the body is signed.
	SignatureFormat *SignatureFormat

	checkWire func(wire []byte, digest DigestFunc) error
	checkBody func(x *Attempt, text []byte) error
}

// DigestFunc makes a deduplication key of a signature, scoped to the route and the caller.
type DigestFunc func(signature []byte) requestmeta.Digest

// NeedsBody reports whether the credentials cannot be verified until the body has arrived.
func (x *Attempt) NeedsBody() bool { return x.checkWire != nil || x.checkBody != nil }

// VerifyWireBody verifies the signature, if the scheme has one, of the body as it was sent.
func (x *Attempt) VerifyWireBody(wire []byte, digest DigestFunc) error {
	if x.checkWire == nil {
		return nil
	}
	return x.checkWire(wire, digest)
}

// VerifyBody verifies the credentials, if the scheme has any, inside the body. getText returns the body in UTF-8.
func (x *Attempt) VerifyBody(getText func() ([]byte, error)) error {
	if x.checkBody == nil {
		return nil
	}
	text, err := getText()
	if err != nil {
		return err
	}
	return x.checkBody(x, text)
}

var errNoCredentials = newUnauthorizedError("this route needs credentials, and the request has none of a scheme that the route accepts")

func newUnauthorizedError(format string, args ...any) error {
	return routes.Error(http.StatusUnauthorized, fmt.Sprintf(format, args...))
}

// NewSchemes returns the schemes that a configures, in the order in which they are tried.
func NewSchemes(a routes.Auth) (schemes []Scheme, err error) {
	var errs []error
	add := func(name string, configured bool, build func() (Scheme, error)) {
		if configured {
			s, err := build()
			if s.Name = name; err != nil {
				errs = append(errs, fmt.Errorf("auth: %s: %w", name, err))
			}
			schemes = append(schemes, s)
		}
	}
	add("bearer", a.Bearer != nil, func() (Scheme, error) { return newBearerScheme(a.Bearer) })
	add("jwt", a.JWT != nil, func() (Scheme, error) { return newJWTScheme(*a.JWT) })
	add("basic", a.Basic != nil, func() (Scheme, error) { return newBasicScheme(a.Basic) })
	add("client_cert", a.ClientCert != nil, func() (Scheme, error) { return newClientCertScheme(a.ClientCert) })
	add("github", a.GitHub != nil, func() (Scheme, error) { return github.newScheme(a.GitHub) })
	add("stripe", a.Stripe != nil, func() (Scheme, error) { return stripe.newScheme(a.Stripe) })
	add("standard_webhooks", a.StandardWebhooks != nil, func() (Scheme, error) { return standardWebhooks.newScheme(a.StandardWebhooks) })
	add("write_key", a.WriteKey != nil, func() (Scheme, error) { return newWriteKeyScheme(a.WriteKey) }) // last, because a missing write key is detected only in the body
	if len(schemes) == 0 {
		errs = append(errs, errors.New("auth names no scheme"))
	}
	return schemes, errors.Join(errs...)
}

// Authenticate accepts the request by the first of schemes that its headers satisfy.
func (x *Attempt) Authenticate(schemes []Scheme) error {
	rejection := errNoCredentials
	for _, s := range schemes {
		x.Caller = routes.Caller{Scheme: s.Name}
		err := s.check(x)
		if err == nil {
			return nil
		} else if !errors.Is(err, errNoCredentials) {
			rejection = err
		}
	}
	return rejection
}

// ListChallenges returns the WWW-Authenticate values for a 401 from a route with these schemes.
func ListChallenges(schemes []Scheme) []string {
	var challenges []string
	for _, s := range schemes {
		challengeName := cmp.Or(map[string]string{"bearer": "Bearer", "jwt": "Bearer", "basic": "Basic"}[s.Name], s.Name)
		challenges = append(challenges, challengeName+` realm="headgate"`)
	}
	return slices.Compact(challenges)
}

// getHeader is [http.Header.Get] without the cost of canonicalizing name.
func getHeader(h http.Header, name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// IsLoopback reports whether host, with or without a port, is localhost or a loopback address.
func IsLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if strings.EqualFold(strings.TrimSuffix(name, "."), "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback()
}

// IsCredentialHeader reports whether the header with this canonical name can authenticate a request.
func IsCredentialHeader(name string) bool { return slices.Contains(credentialHeaders, name) }

// credentialHeaders are the headers that can authenticate a request.
var credentialHeaders = []string{"Authorization", "Proxy-Authorization", "Cookie", "X-Hub-Signature", github.header, stripe.header, standardWebhooks.header}
