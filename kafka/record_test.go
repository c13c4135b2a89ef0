package kafka

import (
	"encoding/json"
	"encoding/json/jsontext"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/memlog"
	"example.com/headgate/internal/value"
)

func TestAnEnvelopeRoundTrips(t *testing.T) {
	one, two := memlog.EntryID(1), memlog.EntryID(2)
	for headers, e := range map[int]envelope{
		2: {id: one, entryID: one, received: 5, version: 5},
		6: {id: one, entryID: two, received: maxMicros, version: 6, meta: `{"caller":"é"}`, duplicateKey: "ab-0-x"},
	} {
		r := &kgo.Record{Headers: e.headers()}
		assert.Len(t, r.Headers, headers)
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: "added-on-the-way"})
		actual, isForwarded := decodeHeaders(r)
		assert.True(t, isForwarded)
		assert.Equal(t, e, actual)
	}
}

// recordWith has a header for each line, as in "name=value".
func recordWith(lines string) *kgo.Record {
	r := new(kgo.Record)
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, "=")
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	return r
}

const minimalHeaders = "hg-id=019b7ca0-0000-7000-8000-000000000001\nhg-received=5\n"

var foreignHeaders = []string{
	"", "hg-received=5", "hg-id=019b7ca0-0000-7000-8000-000000000001", minimalHeaders + "hg-entry=7", minimalHeaders + "hg-version=-1",
	minimalHeaders + "hg-received=9223372036854775807", minimalHeaders + "hg-meta=[]", minimalHeaders + `hg-meta={"a":`, minimalHeaders + "hg-duplicate=a\x00",
}

func TestARecordWithMissingOrInvalidHeadersIsForeign(t *testing.T) {
	for _, headers := range foreignHeaders {
		e, isForwarded := decodeHeaders(recordWith(headers))
		assert.False(t, isForwarded, headers)
		assert.Zero(t, e)
	}
}

func FuzzDecode(f *testing.F) {
	for _, headers := range append(foreignHeaders, minimalHeaders+"hg-meta={}\nhg-duplicate=k\nhg-version=7") {
		f.Add(headers)
	}
	f.Fuzz(func(t *testing.T, headers string) {
		e, isForwarded := decodeHeaders(recordWith(headers))
		if !isForwarded {
			return
		}
		again, _ := decodeHeaders(&kgo.Record{Headers: e.headers()})
		require.Equal(t, e, again)
		require.True(t, e.meta == "" || json.Valid([]byte(e.meta)))
		require.NotContains(t, e.meta+e.duplicateKey, "\x00")
		_, err := time.UnixMicro(e.received).UTC().MarshalJSON()
		require.NoError(t, err)
	})
}

func TestValuesThatAreOneKeyOfStateAreOneRecordKey(t *testing.T) {
	for expected, values := range map[string][]any{
		`a "b"`:                    {`a "b"`},
		"1":                        {int64(1), "1", 1.0, jsontext.Value("1.0")},
		"12345678901234567890":     {json.Number("12345678901234567890")},
		"true":                     {true},
		`{"a":[1,"é"],"b":2}`:      {jsontext.Value(`{"b": 2.0, "a": [1, "\u00e9"]}`), jsontext.Value(`{"a":[1,"é"],"b":2}`)},
		"2026-01-02T03:04:05Z":     {time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "2026-01-02T03:04:05Z"},
		memlog.EntryID(1).String(): {memlog.EntryID(1), memlog.EntryID(1).String()},
	} {
		for _, v := range values {
			key, err := value.AppendKeyText(nil, v)
			require.NoError(t, err)
			assert.Equal(t, expected, string(key))
		}
	}
}

func (e *envelope) headers() []kgo.RecordHeader { return e.encodeHeaders(new(arena)) }
