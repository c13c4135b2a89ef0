package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/headgate/internal/openapi"
	"example.com/headgate/routes"
)

// keyring maps the SHA-256 of each secret to its caller's name. Looking up hashes avoids a timing side channel.
type keyring map[[sha256.Size]byte]string

var errNoSecret = errors.New("a secret is missing or empty")

func newKeyring(secrets routes.Secrets, formatCredential func(name, secret string) string) (keyring, error) {
	ring := keyring{}
	for name, list := range secrets {
		if len(list) == 0 {
			return nil, errNoSecret
		}
		for _, secret := range list {
			if secret = strings.TrimSpace(secret); secret == "" {
				return nil, errNoSecret
			}
			hash := sha256.Sum256([]byte(formatCredential(name, secret)))
			if other, exists := ring[hash]; exists && other != name {
				return nil, fmt.Errorf("%q and %q have the same secret", min(name, other), max(name, other))
			}
			ring[hash] = name
		}
	}
	if len(ring) == 0 {
		return nil, errNoSecret
	}
	return ring, nil
}

func formatSecretOnly(_, secret string) string { return secret }

func (k keyring) check(x *Attempt, secret, credentialName string) error {
	name, known := k[sha256.Sum256([]byte(secret))]
	if !known {
		return newUnauthorizedError("%s is wrong", credentialName)
	}
	x.Caller.Name = name
	return nil
}

func getBearerToken(r *http.Request) (string, bool) {
	kind, token, _ := strings.Cut(getHeader(r.Header, "Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(kind, "Bearer")
}

func newBearerScheme(secrets routes.Secrets) (Scheme, error) {
	ring, err := newKeyring(secrets, formatSecretOnly)
	return Scheme{OpenAPI: openapi.Node{"type": "http", "scheme": "bearer"}, check: func(x *Attempt) error {
		if token, ok := getBearerToken(x.Request); ok {
			return ring.check(x, token, "the bearer token")
		}
		return errNoCredentials
	}}, err
}

func newBasicScheme(secrets routes.Secrets) (Scheme, error) {
	ring, err := newKeyring(secrets, func(user, password string) string { return user + ":" + password })
	for user := range secrets {
		if user == "" || strings.Contains(user, ":") {
			err = errors.New("expected users and their passwords, as in {ada: PASSWORD}, with no colon in a user name")
		}
	}
	return Scheme{OpenAPI: openapi.Node{"type": "http", "scheme": "basic"}, check: func(x *Attempt) error {
		if user, password, ok := x.Request.BasicAuth(); ok {
			return ring.check(x, user+":"+password, "the user or the password")
		}
		return errNoCredentials
	}}, err
}

func newWriteKeyScheme(secrets routes.Secrets) (Scheme, error) {
	ring, err := newKeyring(secrets, formatSecretOnly)
	checkKeyInBody := func(x *Attempt, text []byte) error {
		if key := gjson.GetBytes(text, "writeKey"); key.Exists() {
			return ring.check(x, key.Str, "the write key")
		}
		return errNoCredentials
	}
	description := "The write key as the user, or else as writeKey in the body."
	return Scheme{OpenAPI: openapi.Node{"type": "http", "scheme": "basic", "description": description}, check: func(x *Attempt) error {
		if key, _, ok := x.Request.BasicAuth(); ok {
			return ring.check(x, key, "the write key")
		}
		x.checkBody = checkKeyInBody
		return nil
	}}, err
}
