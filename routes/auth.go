package routes

import (
	"net/netip"
	"net/url"
)

// Auth lists the authentication schemes that a route accepts. A request must satisfy any one of them. Each caller may
// have several secrets, so that a secret can be rotated without downtime.
type Auth struct {
	// Bearer has the tokens for "Authorization: Bearer".
	Bearer Secrets
	// Basic has each user's passwords.
	Basic Secrets
	// WriteKey has Segment write keys, which a client sends as the Basic user or as writeKey in the body.
	WriteKey Secrets
	JWT      *JWT
	// GitHub, Stripe and StandardWebhooks have the secrets with which those senders sign a body.
	GitHub, Stripe, StandardWebhooks []string
	// ClientCert has the common or subject alternative names of the client certificates to accept. "*" accepts any
	// certificate that tls.client_ca in headgate.yaml has signed.
	ClientCert []string
}

// Secrets maps each caller's name to its secrets. If there is only one caller, the name may be empty.
type Secrets map[string][]string

// Caller identifies the sender of a request.
type Caller struct {
	// Scheme is the YAML name of the scheme that authenticated the request, or "" on a route with no auth.
	Scheme string
	// Name is the caller's key in [Secrets], the JWT's subject, or the name in the client certificate.
	Name string
	// Claims are the claims of the caller's JWT.
	Claims map[string]any
	// Address is the client's IP address, taken from X-Forwarded-For if the request came through trusted proxies.
	Address netip.Addr
}

// JWT accepts an unexpired bearer token that is signed by a key in a JSON Web Key Set.
type JWT struct {
	// JWKS is the key set's https URL, or the key set itself in JSON.
	JWKS string
	// Issuer must equal the token's iss claim, and Audience must be in its aud claim.
	Issuer, Audience string
	// Proxy, if set, is the proxy through which the JWKS URL is fetched.
	Proxy *url.URL
}

// Auth requires authentication: a request that satisfies none of a's schemes gets 401. The route may then be served on
// any address.
func (r *Route) Auth(a Auth) *Route {
	r.spec().Auth = &a
	return r
}
