package auth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"example.com/headgate/internal/openapi"
	"example.com/headgate/routes"
)

const (
	jwtLeeway = 30 * time.Second
	// A key set is refetched when it is jwksMaxAge old or a token names an unknown key, but at most once per
	// jwksMinAge.
	jwksMaxAge   = 5 * time.Minute
	jwksMinAge   = 5 * time.Second
	jwksTimeout  = 5 * time.Second
	maxJWKSBytes = 1 << 20
)

func newJWTScheme(j routes.JWT) (Scheme, error) {
	if j.Issuer == "" || j.Audience == "" {
		return Scheme{}, errors.New("issuer and audience are required; without them, a token for any other service would be accepted")
	}
	var staticKeys keyfunc.Keyfunc
	if u, err := url.Parse(j.JWKS); strings.HasPrefix(strings.TrimSpace(j.JWKS), "{") {
		if staticKeys, err = keyfunc.NewJWKSetJSON([]byte(j.JWKS)); err != nil {
			return Scheme{}, fmt.Errorf("jwks: %w", err)
		}
	} else if err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Host)) {
		return Scheme{}, errors.New("jwks must be an https URL, or a key set in JSON")
	}
	parser := jwt.NewParser(jwt.WithIssuer(j.Issuer), jwt.WithAudience(j.Audience), jwt.WithExpirationRequired(), jwt.WithLeeway(jwtLeeway),
		jwt.WithJSONNumber(), jwt.WithValidMethods(strings.Fields("RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA")))
	return Scheme{OpenAPI: openapi.Node{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}, check: func(x *Attempt) error {
		token, ok := getBearerToken(x.Request)
		if !ok {
			return errNoCredentials
		}
		claims := jwt.MapClaims{}
		_, err := parser.ParseWithClaims(token, claims, func(t *jwt.Token) (any, error) {
			if staticKeys != nil {
				return staticKeys.Keyfunc(t)
			}
			set, _ := x.KeySets.byURL.LoadOrStore(j.JWKS, new(keySet))
			return set.(*keySet).findKey(t, j, x.KeySets.Logger)
		})
		if err != nil {
			return toUnauthorizedError(err)
		}
		x.Caller.Name, _ = claims.GetSubject()
		x.Caller.Claims = claims
		return nil
	}}, nil
}

var errNoKeys = routes.Error(http.StatusServiceUnavailable, "event not stored: the keys that sign tokens could not be fetched")

// toUnauthorizedError converts a JWT error to a response with fixed text, because the library's message may quote the
// token.
func toUnauthorizedError(err error) error {
	if errors.Is(err, errNoKeys) {
		return errNoKeys
	}
	for _, cause := range []error{jwt.ErrTokenExpired, jwt.ErrTokenNotValidYet, jwt.ErrTokenInvalidIssuer, jwt.ErrTokenInvalidAudience,
		jwt.ErrTokenRequiredClaimMissing, jwt.ErrTokenMalformed} {
		if errors.Is(err, cause) {
			return newUnauthorizedError("the bearer %v", cause)
		}
	}
	return newUnauthorizedError("the bearer token is not signed by a known key")
}

// KeySetCache holds the keys fetched from each JWKS URL. It belongs to the server, so that it survives a reload.
type KeySetCache struct {
	// Logger receives the errors of failed fetches.
	Logger *slog.Logger
	byURL  sync.Map // JWKS URL to *keySet
}

// keySet caches the keys last fetched from a JWKS URL. They stay in use while later fetches fail.
type keySet struct {
	keys           atomic.Pointer[keyfunc.Keyfunc]
	lastFetchNanos atomic.Int64 // the Unix time of the last attempt, successful or not
	fetchMu        sync.Mutex
}

func (s *keySet) getAge() time.Duration { return time.Since(time.Unix(0, s.lastFetchNanos.Load())) }

func (s *keySet) findKey(t *jwt.Token, j routes.JWT, logger *slog.Logger) (any, error) {
	if keys := s.keys.Load(); keys != nil && s.getAge() < jwksMaxAge {
		if key, err := (*keys).Keyfunc(t); err == nil {
			return key, nil
		}
	}
	s.fetchMu.Lock()
	if s.getAge() >= jwksMinAge {
		if keys, err := fetchKeys(j); err != nil {
			logger.Error("cannot fetch the JWT signing keys", "issuer", j.Issuer, "error", err)
		} else {
			s.keys.Store(&keys)
		}
		s.lastFetchNanos.Store(time.Now().UnixNano())
	}
	s.fetchMu.Unlock()
	if keys := s.keys.Load(); keys != nil {
		return (*keys).Keyfunc(t)
	}
	return nil, errNoKeys
}

// fetchKeys downloads the key set at j.JWKS. It avoids http.Client, which would follow a redirect to plain HTTP and
// include the URL in its errors.
func fetchKeys(j routes.JWT) (keyfunc.Keyfunc, error) {
	ctx, cancel := context.WithTimeout(context.Background(), jwksTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, j.JWKS, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{Proxy: http.ProxyURL(j.Proxy), DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	set, err := io.ReadAll(io.LimitReader(response.Body, maxJWKSBytes))
	if err != nil {
		return nil, err
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the JWKS endpoint returned status %d", response.StatusCode)
	}
	return keyfunc.NewJWKSetJSON(set)
}
