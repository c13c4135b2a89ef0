package httpserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/headgate/internal/requestmeta"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

const (
	defaultIdempotencyPeriod = 24 * time.Hour
	maxKeyBytes              = 255
	// claimTimeout is how long a request waits for a concurrent request with the same key.
	claimTimeout     = 10 * time.Second
	fingerprintBytes = 8
)

// KeyIndex is the index of deduplication keys, which package idempotency implements.
type KeyIndex interface {
	// Claim waits until no other request holds any of the keys, and holds them until Release.
	Claim(ctx context.Context, keys []requestmeta.Digest, timeout time.Duration) error
	Release(keys []requestmeta.Digest)
	// Find calls found for each key that is stored.
	Find(keys []requestmeta.Digest, found func(i int, first pipeline.ID, reply []byte)) error
	// Add calls store and, if it succeeds, adds the keys to the index.
	Add(keys []requestmeta.Key, store func() (pipeline.ID, error)) (pipeline.ID, error)
}

// digestKey hashes key together with its kind, the route and the caller.
func (x *exchange) digestKey(kind string, key []byte) requestmeta.Digest {
	return requestmeta.ComputeDigest(key, kind, x.route.method, x.route.path, x.auth.Caller.Scheme, x.auth.Caller.Name)
}

func computeExpiry(period time.Duration) int64 { return time.Now().Add(period).Unix() + 1 }

// claimKeys locks keys until the request ends, and calls found for each key that is already stored. If another request
// holds a key for longer than claimTimeout, it returns a problem with timeoutStatus.
func (x *exchange) claimKeys(keys []requestmeta.Digest, timeoutStatus int, found func(i int, first pipeline.ID, reply []byte)) error {
	index := x.server.options.Keys
	if index == nil {
		return errors.New("the server has no index of duplicate keys")
	}
	if index.Claim(x.request.Context(), keys, claimTimeout) != nil {
		return newProblem(timeoutStatus, "an earlier request with the same key is still being stored; try again")
	}
	x.claimedKeys = append(x.claimedKeys, keys...)
	return x.toStoreProblem(index.Find(keys, found))
}

// findIdempotentResponse claims the request's Idempotency-Key and signatures. If an earlier request stored one of them,
// it restores that request's response into x and returns true.
func (x *exchange) findIdempotentResponse() (isDuplicate bool, err error) {
	keys, timeoutStatus := x.auth.Signatures, http.StatusServiceUnavailable
	if values := x.request.Header["Idempotency-Key"]; len(values) > 0 && !x.route.lenientStatusCodes {
		key := values[0]
		if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
			key = key[1 : len(key)-1]
		}
		if len(values) > 1 || strings.TrimSpace(key) == "" || len(key) > maxKeyBytes {
			return false, newProblem(http.StatusBadRequest, "Idempotency-Key must be one value of 1 to %d bytes", maxKeyBytes)
		}
		x.idempotencyKey, x.hasIdempotencyKey = x.digestKey("request", []byte(key)), true
		keys, timeoutStatus = append(keys, x.idempotencyKey), http.StatusConflict
	}
	if len(keys) == 0 {
		return false, nil
	}
	x.computeFingerprint()
	var storedResponse []byte
	var signatureKnown bool // an earlier request had the same signature
	if err := x.claimKeys(keys, timeoutStatus, func(i int, first pipeline.ID, reply []byte) {
		if !signatureKnown {
			x.firstID, storedResponse, signatureKnown = first, reply, i < len(x.auth.Signatures)
		}
	}); err != nil || storedResponse == nil {
		return false, err
	}
	switch sameRequest := bytes.HasPrefix(storedResponse, x.fingerprint[:]); {
	case !sameRequest && !signatureKnown:
		return false, newProblem(http.StatusUnprocessableEntity, "this Idempotency-Key was used for a request with another body or URL")
	case !sameRequest && x.getDeliveryID() != "": // possibly a new event, so it must not be acknowledged
		return false, newProblem(http.StatusConflict, "event not stored: another delivery had the same body and signature, so this request cannot be distinguished from a replay")
	}
	if !signatureKnown && len(x.auth.Signatures) > 0 { // store the retry's new signature, so that a replay without the key is detected too
		first := x.firstID
		x.hasIdempotencyKey = false
		x.metadata.Keys = x.withRequestKeys(nil, encodeResponse(x.fingerprint, x.route.getDefaultStatus(), 0, routes.Reply{}))
		if err := x.appendToLog(); err != nil {
			return false, err
		}
		x.firstID = first
	}
	return true, x.decodeResponse(storedResponse)
}

// computeFingerprint sets x.fingerprint to a hash of the body, URL and delivery id. It hashes the redacted body,
// because redacted values could otherwise be brute-forced from the stored hash.
func (x *exchange) computeFingerprint() {
	body := x.body
	if x.route.redactor != nil {
		body = x.getRedactedBody()
	}
	sum := sha256.Sum256(body)
	b := append(append(make([]byte, 0, 128), sum[:]...), x.request.URL.Path...)
	b = append(append(b, '?'), x.request.URL.RawQuery...)
	sum = sha256.Sum256(append(b, x.getDeliveryID()...))
	x.fingerprint = [fingerprintBytes]byte(sum[:])
}

// getDeliveryID returns the unsigned delivery id header of a signed request, or "" if there is none.
func (x *exchange) getDeliveryID() string {
	if x.auth.SignatureFormat == nil {
		return ""
	}
	return x.request.Header.Get(x.auth.SignatureFormat.DeliveryHeader)
}

// withRequestKeys returns the signature keys, the item keys and the Idempotency-Key, in the order in which they are
// stored.
func (x *exchange) withRequestKeys(items []requestmeta.Key, response []byte) []requestmeta.Key {
	keys := make([]requestmeta.Key, 0, len(x.auth.Signatures)+len(items)+1)
	for _, signature := range x.auth.Signatures {
		keys = append(keys, requestmeta.Key{Digest: signature, Expires: computeExpiry(x.auth.SignatureFormat.Retention), Reply: response})
	}
	if keys = append(keys, items...); x.hasIdempotencyKey {
		keys = append(keys, requestmeta.Key{Digest: x.idempotencyKey, Expires: computeExpiry(cmp.Or(x.route.idempotencyPeriod, defaultIdempotencyPeriod)), Count: len(x.emissions), Reply: response})
	}
	return keys
}

// responseExtras are the optional parts of a stored response.
type responseExtras struct {
	Header map[string][][]byte `json:"header,omitempty"` // bytes, since a header need not be UTF-8
	Body   []byte              `json:"body,omitempty"`
}

// encodeResponse writes: fingerprint (8) | status (2) | count (varint) | extras in JSON, if there are any.
func encodeResponse(fingerprint [fingerprintBytes]byte, status, count int, reply routes.Reply) []byte {
	b := append(make([]byte, 0, 16), fingerprint[:]...)
	b = binary.AppendUvarint(binary.BigEndian.AppendUint16(b, uint16(status)), uint64(count))
	if len(reply.Header)+len(reply.Body) == 0 {
		return b
	}
	e := responseExtras{map[string][][]byte{}, reply.Body}
	for name, values := range reply.Header {
		for _, value := range values {
			e.Header[name] = append(e.Header[name], []byte(value))
		}
	}
	encoded, _ := json.Marshal(e) // fails only for a header name that is invalid in HTTP too
	return append(b, encoded...)
}

func (x *exchange) decodeResponse(b []byte) error {
	b = b[fingerprintBytes:]
	count, size := binary.Uvarint(b[2:])
	var e responseExtras
	if rest := b[2+size:]; len(rest) > 0 {
		if err := json.Unmarshal(rest, &e); err != nil {
			return fmt.Errorf("decode the stored response: %w", err)
		}
	}
	x.eventCount, x.isDuplicate = int(count), true
	x.reply = routes.Reply{Status: int(binary.BigEndian.Uint16(b)), Header: http.Header{"Idempotent-Replayed": {"true"}}, Body: e.Body}
	for name, values := range e.Header {
		for _, value := range values {
			x.reply.Header.Add(name, string(value))
		}
	}
	return nil
}
