package httpserver_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/headgate/internal/httpserver"
)

// splitWithLibrary splits a body with the JSON library alone.
func splitWithLibrary(body string) (items []string, ok bool) {
	d := jsontext.NewDecoder(strings.NewReader(body))
	for values := 0; ; values++ {
		value, err := d.ReadValue()
		if err != nil {
			return items, errors.Is(err, io.EOF) && values > 0
		}
		list := []jsontext.Value{value}
		if value.Kind() == '[' && json.Unmarshal(value, &list) != nil {
			return nil, false
		}
		for _, item := range list {
			if item.Kind() != '{' {
				return nil, false
			}
			items = append(items, "o "+string(item))
		}
	}
}

func requireSplitMatchesLibrary(t require.TestingT, g *testServer, body string) {
	g.stored = nil
	reply := g.post("/o", body)
	require.Less(t, reply.Code, 500, reply.Body.String())
	// Skip what jsontext does not implement: byte order marks, record separators and the depth limit.
	if strings.ContainsAny(body, "\uFEFF\x1e") || body >= "\xfe" || strings.Contains(reply.Body.String(), "nested past") {
		return
	}
	expected, ok := splitWithLibrary(body)
	require.Equal(t, ok, reply.Code == http.StatusCreated, "%q: %s", body, reply.Body)
	if !ok {
		expected = nil
	}
	require.Equal(t, expected, g.stored)
}

func newWideObject(last string) string {
	var members strings.Builder
	for i := range 50 {
		fmt.Fprintf(&members, `"k%d":%d,`, i, i)
	}
	return `{` + members.String() + `"` + last + `":0}`
}

var bodies = []string{
	`{"a":[1,-0.5e+7,true,false,null,{}],"b":{"a":"\u00e9\n\ud83d\ude00 é 東京","":[]}}`,
	` [ {"long enough for several words":"and a \"value\" that is, too\\"} , {"n":10E-2} ] {}`,
	`{"a":1,"\u0061":2}`, `{"a":{"b":1},"b":2}`, `{"a":01}`, `{"a":"\ud800"}`, "{\"a\":\"12345678\x01\"}", "{\"a\":\"12345678\xc3\"}",
	newWideObject("k7"), newWideObject("other"),
}

func FuzzSplitterAgreesWithTheLibrary(f *testing.F) {
	for _, body := range bodies {
		f.Add(body)
	}
	g := newTestServer(f, httpserver.Options{}, newCopyRoute())
	f.Fuzz(func(t *testing.T, body string) { requireSplitMatchesLibrary(t, g, body) })
}

func TestSingleByteMutationsMatchLibrary(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, newCopyRoute())
	for _, body := range bodies[:4] {
		for i := range len(body) {
			requireSplitMatchesLibrary(t, g, body[:i])
			requireSplitMatchesLibrary(t, g, body[:i]+body[i+1:])
			for _, c := range []byte("\"\\{}[]:,0-.eEa \x00\x1f\x7f\x80\xa2\xdc\xff") {
				requireSplitMatchesLibrary(t, g, body[:i]+string([]byte{c})+body[i+1:])
			}
		}
	}
}

func TestArbitraryObjectsRoundTrip(t *testing.T) {
	g := newTestServer(t, httpserver.Options{}, newCopyRoute())
	rapid.Check(t, func(t *rapid.T) {
		objects := rapid.SliceOf(rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.String()))).Draw(t, "objects")
		body, err := json.Marshal(objects, json.Deterministic(true), jsontext.Multiline(rapid.Bool().Draw(t, "pretty")))
		require.NoError(t, err)
		requireSplitMatchesLibrary(t, g, string(body))
		require.Len(t, g.stored, len(objects))
	})
}
