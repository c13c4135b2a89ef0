package handlers_test

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

func TestActivitiesAreNormalised(t *testing.T) {
	const plain = `"actor":"ada","verb":"post","object":null,"target":null`
	for body, expected := range map[string]string{
		`{"actor":"ada","verb":"post"}`:                                      plain,
		`{"Actor":"ada","VERB":"post"}`:                                      plain,
		`{"\u0061ctor":"ada","verb":"post","mood":{"actor":[1]}}`:            plain,
		`{"actor":"ada","type":["post","ext:Note"]}`:                         plain,
		`{"type":"Create","actor":"ada","verb":"post"}`:                      plain,
		`{"actor":{"name":"Ada","Id":"ada"},"verb":"post"}`:                  plain,
		`{"actor":[{"id":null,"name":"ada"},"bob"],"verb":"post"}`:           plain,
		`{"actor":"ada","verb":"post","object":{"type":"Note"},"target":[]}`: plain,
		`{"actor":"ada","verb":"post","object":null,"published":null}`:       plain,
		`{"actor":"ada","verb":"post","published":""}`:                       plain,
		`{"actor":"ada","verb":"post","published":1772600767250}`:            plain + `,"published":"2026-03-04T05:06:07.25Z"`,
		`{"actor":"ada","verb":"post","published":"2026-03-04T07:06+02:00"}`: plain + `,"published":"2026-03-04T05:06:00Z"`,

		`{"actor":18446744073709551615,"verb":"a\"b","object":{"id":7},"target":"é"}`: `"actor":"18446744073709551615","verb":"a\"b","object":"7","target":"é"`,
	} {
		r := post(t, "/activity.json", body, nil)
		assert.Equal(t, []string{`{` + expected + `,"body":` + body + `}`}, r.payloads, r.Body.String())
		assert.Equal(t, []string{"activities"}, r.streams)
	}
}

func TestInvalidActivityErrorNamesField(t *testing.T) {
	for body, expectedMessage := range map[string]string{
		`{"actor":"ada"}`:                                                 "item 1: verb: is required",
		`{"actor":"","verb":"post"}`:                                      "actor: is required",
		`{"actor":" \t","verb":"post"}`:                                   "actor: is required",
		`{"actor":{"type":"Person"},"verb":"post"}`:                       "actor: is required",
		`{"actor":"ada","Actor":"bob","verb":"post"}`:                     "actor: is given twice",
		`{"actor":"ada","verb":"post","target":true}`:                     "target: must be text",
		`{"actor":"ada","verb":"post","published":"2026-03-04T05:06:07"}`: "has no time zone",
		`{"actor":"ada","verb":"post","published":"03/04/2026"}`:          "published: ",
		`{"actor":"ada","verb":"post","published":{}}`:                    "published: ",
	} {
		r := post(t, "/activity.json", body, nil)
		assert.Equal(t, http.StatusUnprocessableEntity, r.Code, body)
		assert.Contains(t, r.Body.String(), expectedMessage)
	}
}

func TestInvalidBatchReportsAllFaultsAndStoresNothing(t *testing.T) {
	r := post(t, "/activity.ndjson", `{"actor":"a","verb":"v"} {"published":"soon"} {"actor":"a"}`, nil)
	var problem routes.Problem
	require.NoError(t, json.Unmarshal(r.Body.Bytes(), &problem))
	var locations []string
	for _, f := range problem.Faults {
		locations = append(locations, fmt.Sprint(f.Item, " ", f.Field))
	}
	assert.Equal(t, []string{"2 actor", "2 verb", "2 published", "3 verb"}, locations)
	assert.Empty(t, r.payloads)
}

func TestZoneAcceptsLocalTimes(t *testing.T) {
	route, err := handlers.Activity{Zone: "Asia/Tokyo"}.Route(http.MethodPost, "/feed", "feed")
	require.NoError(t, err)
	r := post(t, "/feed", `{"actor":"a","verb":"v","published":"2026-03-04 14:06:07"}`, nil, route)
	require.Equal(t, []string{"feed"}, r.streams)
	assert.Contains(t, r.payloads[0], `"published":"2026-03-04T05:06:07Z"`)

	_, err = handlers.Activity{Zone: "Mars/Olympus"}.Route(http.MethodPost, "/feed", "feed")
	assert.ErrorContains(t, err, "Mars/Olympus")
}

func TestAPayloadDecodesIntoItsStreamsType(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
		actor, verb, object := text.Draw(t, "actor"), text.Draw(t, "verb"), rapid.String().Draw(t, "object")
		published := time.UnixMilli(rapid.Int64Range(1e12, 1e13).Draw(t, "published")).UTC()
		body, err := json.Marshal(map[string]any{
			"actor": map[string]string{"id": actor}, "verb": verb, "object": object, "published": published.UnixMilli(),
		}, json.Deterministic(true))
		require.NoError(t, err)

		r := post(t, "/activity", string(body), nil)
		require.Len(t, r.payloads, 1, r.Body.String())
		var actual handlers.ActivityEvent
		require.NoError(t, json.Unmarshal([]byte(r.payloads[0]), &actual, json.RejectUnknownMembers(true)))
		require.Equal(t, handlers.ActivityEvent{Actor: actor, Verb: verb, Object: &object, Published: routes.Time{Time: published}, Body: body}, actual)
	})
}

func TestPublicActivityStreamsKeepTheirActor(t *testing.T) {
	for name, body := range readSamples(t, "activitystreams") {
		var sent struct {
			Actor any `json:"actor"`
		}
		require.NoError(t, json.Unmarshal([]byte(body), &sent))
		expected := sent.Actor
		if object, ok := expected.(map[string]any); ok {
			if expected = object["id"]; expected == nil {
				expected = object["name"]
			}
		}
		r := post(t, "/activity.json", body, nil)
		require.Len(t, r.payloads, 1, "%s: %s", name, r.Body)
		var actual handlers.ActivityEvent
		require.NoError(t, json.Unmarshal([]byte(r.payloads[0]), &actual))
		assert.Equal(t, expected, actual.Actor, name)
	}
}

// encoder encodes emissions as the log does, and drops them.
type encoder struct{ buffer []byte }

func (e *encoder) Append(_ context.Context, emissions []pipeline.Emission) (id pipeline.ID, err error) {
	e.buffer = e.buffer[:0]
	for i := 0; i < len(emissions) && err == nil; i++ {
		e.buffer, err = value.AppendJSON(e.buffer, emissions[i].Value)
	}
	return id, err
}

func BenchmarkActivities(b *testing.B) {
	const item = `{"actor":"user:1048576","verb":"purchase","object":"product:73301942","target":"shop:20417",` +
		`"published":"2026-03-04T05:06:07.250Z","context":{"ip":"203.0.113.17","session":"9f86d081884c7d659a2feaa0","page":"/p/73301942","amount":19.99}}`
	for _, items := range []int{1, 100} {
		b.Run(fmt.Sprint(items, " a request"), func(b *testing.B) {
			server, err := httpserver.NewServer(handlers.Stock(), httpserver.Options{Appender: &encoder{}})
			require.NoError(b, err)
			text := strings.Repeat(item+"\n", items)
			body, reply := strings.NewReader(text), httptest.NewRecorder()
			request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080/activity.json", body)
			b.ReportAllocs()
			for b.Loop() {
				body.Reset(text)
				server.ServeHTTP(reply, request)
			}
			require.Equal(b, http.StatusCreated, reply.Code)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/activity")
		})
	}
}
