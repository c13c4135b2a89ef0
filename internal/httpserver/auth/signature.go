package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/openapi"
)

// signatureTolerance is the maximum difference between a signed timestamp and the current time.
const signatureTolerance = 5 * time.Minute

// SignatureFormat describes how one kind of webhook sender signs a body with HMAC-SHA256.
type SignatureFormat struct {
	header string
	// parseHeader returns the signatures, and the prefix that is signed before the body. The prefix is empty, or ends
	// in a Unix timestamp and a dot.
	parseHeader  func(value string, h http.Header) (prefix string, signatures []string)
	decode       func(signature string) ([]byte, error)
	decodeSecret func(secret string) ([]byte, error)
	// Retention is how long a signature is kept in the idempotency index, so that a replayed request stores nothing.
	Retention time.Duration
	// DeliveryHeader, if not empty, is the header that distinguishes two deliveries with the same body and signature.
	DeliveryHeader string
}

func decodePlainSecret(secret string) ([]byte, error) { return []byte(secret), nil }

var github = SignatureFormat{
	header: "X-Hub-Signature-256", decode: hex.DecodeString, decodeSecret: decodePlainSecret, DeliveryHeader: "X-Github-Delivery",
	Retention: 30 * 24 * time.Hour, // GitHub signs no timestamp, so a signature never expires
	parseHeader: func(value string, _ http.Header) (string, []string) {
		return "", findPrefixedValues(value, ",", "sha256=")
	},
}

var stripe = SignatureFormat{
	header: "Stripe-Signature", decode: hex.DecodeString, decodeSecret: decodePlainSecret, Retention: 3 * signatureTolerance,
	parseHeader: func(value string, _ http.Header) (string, []string) {
		return strings.Join(findPrefixedValues(value, ",", "t="), ",") + ".", findPrefixedValues(value, ",", "v1=")
	},
}

var standardWebhooks = SignatureFormat{
	header: "Webhook-Signature", decode: base64.StdEncoding.DecodeString, Retention: 3 * signatureTolerance,
	parseHeader: func(value string, h http.Header) (string, []string) {
		return getHeader(h, "Webhook-Id") + "." + getHeader(h, "Webhook-Timestamp") + ".", findPrefixedValues(value, " ", "v1,")
	},
	decodeSecret: func(secret string) ([]byte, error) {
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
		if err != nil {
			return nil, errors.New("a secret must be base64, usually after whsec_")
		}
		return key, nil
	},
}

// findPrefixedValues splits list at separator, and returns the rest of each part that starts with tag.
func findPrefixedValues(list, separator, tag string) (values []string) {
	for part := range strings.SplitSeq(list, separator) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(part), tag); ok {
			values = append(values, value)
		}
	}
	return values
}

func (s SignatureFormat) newScheme(secrets []string) (Scheme, error) {
	var keys [][]byte
	for _, secret := range secrets {
		key, err := s.decodeSecret(strings.TrimSpace(secret))
		if err != nil {
			return Scheme{}, err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key []byte) bool { return len(key) == 0 }) {
		return Scheme{}, errNoSecret
	}
	description := openapi.Node{"type": "apiKey", "in": "header", "name": s.header, "description": "An HMAC-SHA256 of the body as sent."}
	return Scheme{OpenAPI: description, check: func(x *Attempt) error {
		value := getHeader(x.Request.Header, s.header)
		if value == "" {
			return errNoCredentials
		}
		prefix, signatures := s.parseHeader(value, x.Request.Header)
		if len(signatures) == 0 {
			return newUnauthorizedError("%s holds no signature", s.header)
		} else if prefix != "" && !hasRecentTimestamp(prefix) {
			return newUnauthorizedError("the signature's time is missing, or over %v from now", signatureTolerance)
		}
		x.checkWire = func(wire []byte, digest DigestFunc) error { return s.verify(x, wire, digest, keys, prefix, signatures) }
		return nil
	}}, nil
}

func hasRecentTimestamp(prefix string) bool {
	prefix = strings.TrimSuffix(prefix, ".")
	seconds, err := strconv.ParseInt(prefix[strings.LastIndexByte(prefix, '.')+1:], 10, 40)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= signatureTolerance
}

// verify returns an error unless one of signatures matches the body under one of keys. It also records the body's HMAC
// under every key as a deduplication key, so a replay is detected even if it alters unsigned headers or omits
// signatures.
func (s SignatureFormat) verify(x *Attempt, wire []byte, digest DigestFunc, keys [][]byte, prefix string, signatures []string) error {
	valid := false
	for _, key := range keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(prefix))
		mac.Write(wire)
		expected := mac.Sum(nil)
		for _, signature := range signatures {
			actual, err := s.decode(signature)
			valid = valid || err == nil && hmac.Equal(actual, expected)
		}
		x.Signatures = append(x.Signatures, digest(expected))
	}
	if x.SignatureFormat = &s; !valid {
		return newUnauthorizedError("the signature does not match the body")
	}
	return nil
}
