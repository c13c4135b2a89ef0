package handlers_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/routes"
)

const first, second = `{"n":1}`, `{"n":2}`

func withContentType(contentType string) headers { return headers{"Content-Type": contentType} }
func withEncoding(coding string) headers         { return headers{"Content-Encoding": coding} }

func compress(coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "bare deflate":
		w, _ = flate.NewWriter(&out, flate.BestSpeed)
	case "zstd":
		w, _ = zstd.NewWriter(&out)
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func encodeUTF16(order unicode.Endianness, bomPolicy unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bomPolicy).NewEncoder().String(text)
	return encoded
}

func newNestedObject(levels int) string {
	return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels)
}

func requireEvents(t *testing.T, r *result, expected ...string) {
	t.Helper()
	require.Equal(t, http.StatusCreated, r.Code, r.Body.String())
	require.Equal(t, strconv.Itoa(len(expected)), r.Header().Get("Headgate-Count"))
	require.Len(t, r.payloads, len(expected))
	for i, body := range expected {
		require.Equal(t, `{"name":"x","body":`+body+`}`, r.payloads[i])
	}
}

func TestInputVariantsAreStoredLikeCanonicalInput(t *testing.T) {
	one, two, accent := []string{first}, []string{first, second}, []string{`{"s":"café"}`}
	for name, c := range map[string]struct {
		body     string
		headers  headers
		expected []string
	}{
		"no type":                 {first, nil, one},
		"charset parameter":       {first, withContentType("Application/JSON; charset=UTF-8"), one},
		"charset spelled utf8":    {first, withContentType(`application/json;charset="utf8"`), one},
		"trailing semicolon":      {first, withContentType("application/json;"), one},
		"type given twice":        {first, withContentType("application/json, application/json"), one},
		"vendor type":             {first, withContentType("application/vnd.shop.v2+json"), one},
		"beacon type":             {first, withContentType("text/plain;charset=UTF-8"), one},
		"curl's form type":        {first, withContentType("application/x-www-form-urlencoded"), one},
		"bytes of no type":        {first, withContentType("application/octet-stream"), one},
		"byte order mark":         {"\uFEFF" + first, nil, one},
		"joined files with marks": {"\uFEFF" + first + "\n\uFEFF" + second, nil, two},
		"Latin-1":                 {"{\"s\":\"caf\xe9\"}", withContentType("application/json; charset=ISO-8859-1"), accent},
		"a mark beats a charset":  {"\uFEFF" + accent[0], withContentType("text/plain; charset=ISO-8859-1"), accent},
		"UTF-16 with a mark":      {encodeUTF16(unicode.LittleEndian, unicode.UseBOM, accent[0]), nil, accent},
		"UTF-16 declared":         {encodeUTF16(unicode.BigEndian, unicode.IgnoreBOM, accent[0]), withContentType("text/json; charset=utf-16be"), accent},
		"array":                   {" [ " + first + " ,\n" + second + " ] ", nil, two},
		"empty array":             {"[]", nil, nil},
		"arrays in a row":         {"[" + first + "]\n[" + second + "]", nil, two},
		"lines, CRLF and blanks":  {"\r\n" + first + "\r\n\r\n" + second + "\r\n", withContentType("application/x-ndjson"), two},
		"newlines stripped":       {first + second, nil, two},
		"record separators":       {"\x1e" + first + "\n\x1e" + second + "\n", withContentType("application/json-seq"), two},
		"pretty objects in a row": {"{\n  \"n\": 1\n}\n{\n  \"n\": 2\n}\n", nil, []string{"{\n  \"n\": 1\n}", "{\n  \"n\": 2\n}"}},
		"gzip":                    {compress("gzip", first), withEncoding("GZIP"), one},
		"gzip in two members":     {compress("gzip", first+"\n") + compress("gzip", second), withEncoding("gzip"), two},
		"deflate":                 {compress("deflate", first), withEncoding("deflate"), one},
		"deflate with no wrapper": {compress("bare deflate", first), withEncoding("deflate"), one},
		"zstd in two frames":      {compress("zstd", first) + compress("zstd", second), withEncoding("zstd"), two},
		"identity":                {first, withEncoding("identity"), one},
		"exactly the body limit":  {first + strings.Repeat(" ", 8<<20-len(first)), nil, one},
	} {
		t.Run(name, func(t *testing.T) { requireEvents(t, post(t, "/events/x", c.body, c.headers), c.expected...) })
	}
}

func TestEveryValueIsStoredIntact(t *testing.T) {
	for name, body := range map[string]string{
		"64-bit ids":               `{"a":9007199254740993,"b":18446744073709551615,"c":-9223372036854775808}`,
		"decimals":                 `{"price":19.990000000000000001,"tiny":1e-400}`,
		"NUL and emoji":            `{"s":"a\u0000b \ud83d\ude00 é 東京"}`,
		"text that looks like SQL": `{"s":"'); DROP TABLE events;-- <script>${HOME}</script>"}`,
		"keys that differ by case": `{"id":1,"ID":2}`,
		"exactly the depth limit":  newNestedObject(128),
	} {
		t.Run(name, func(t *testing.T) { requireEvents(t, post(t, "/events/x", body, nil), body) })
	}
}

func TestInvalidInputIsRejectedWithReason(t *testing.T) {
	zipped, huge := compress("gzip", first+second), first+strings.Repeat(" ", 8<<20)
	for name, c := range map[string]struct {
		body            string
		headers         headers
		status          int
		expectedMessage string
	}{
		"XML":                    {"<n>1</n>", withContentType("application/xml"), 415, "takes JSON"},
		"a real form":            {"n=1", withContentType("application/x-www-form-urlencoded"), 400, "bad JSON at line 1"},
		"unknown charset":        {first, withContentType("text/plain; charset=klingon"), 415, "klingon"},
		"not in its charset":     {"{\"s\":\"\x81 \"}", withContentType("text/plain; charset=shift_jis"), 400, "charset"},
		"unknown encoding":       {first, withEncoding("lzma"), 415, "lzma"},
		"gzip cut short":         {zipped[:len(zipped)-6], withEncoding("gzip"), 400, "gzip"},
		"gzip in name only":      {first + second, withEncoding("gzip"), 400, "gzip"},
		"zstd in name only":      {first, withEncoding("zstd"), 400, "zstd"},
		"bytes after deflate":    {compress("deflate", first) + compress("deflate", second), withEncoding("deflate"), 400, "bytes follow"},
		"past the limit":         {huge, nil, 413, "limit of 8.0 MiB"},
		"gzip past the limit":    {compress("gzip", huge), withEncoding("gzip"), 413, "limit"},
		"zstd past the limit":    {compress("zstd", huge), withEncoding("zstd"), 413, "limit"},
		"too many items":         {strings.Repeat("{}", 10_001), nil, 413, "limit of 10000 events"},
		"one level too many":     {newNestedObject(129), nil, 400, "nested past the limit of 128"},
		"100,000 levels":         {newNestedObject(100_000), nil, 400, "nested"},
		"100,000 lists":          {strings.Repeat("[", 100_000), nil, 400, "nested"},
		"invalid UTF-8":          {"{\"s\":\"caf\xe9\"}", nil, 400, "item 1: s: bad JSON at line 1, byte 10: invalid UTF-8"},
		"half an emoji":          {`{"s":"\ud83d and more"}`, nil, 400, "surrogate"},
		"the same key twice":     {first + `{"a":[{"total":1,"total":2}]}`, nil, 400, "item 2: a[0].total: bad JSON"},
		"empty body":             {"", nil, 400, "empty"},
		"only white space":       {"\uFEFF \n", nil, 400, "empty"},
		"second item cut short":  {first + "\n" + `{"n":`, nil, 400, "item 2: bad JSON at line 2, byte 6: the body ends too soon"},
		"array cut short":        {"[" + first, nil, 400, "must follow an item"},
		"comma ends the array":   {"[" + first + ",]", nil, 400, "item 2"},
		"text after the object":  {first + " oops", nil, 400, "item 2"},
		"items that are scalars": {"[" + first + `,7,"x"]`, nil, 422, "item 2: must be an object, not a number; item 3: must be an object, not text"},
		"from a web page":        {first, headers{"Origin": "https://other.example"}, 403, "Origin"},
	} {
		t.Run(name, func(t *testing.T) {
			r := post(t, "/events/x", c.body, c.headers)
			assert.Equal(t, c.status, r.Code)
			assert.Contains(t, r.Body.String(), c.expectedMessage)
			assert.Equal(t, "application/problem+json", r.Header().Get("Content-Type"))
			assert.Empty(t, r.payloads)
		})
	}
}

func TestAnEventsNameStaysText(t *testing.T) {
	r := post(t, "/events/a%22b%2Fc%20%C3%A9", first, nil)
	assert.Equal(t, []string{`{"name":"a\"b/c é","body":{"n":1}}`}, r.payloads)
	assert.Equal(t, []string{"events"}, r.streams)
	assert.Equal(t, http.StatusBadRequest, post(t, "/events/"+strings.Repeat("n", 256), first, nil).Code)
}

func TestJSONEmitsEachObjectAsItIs(t *testing.T) {
	var handler routes.Handler = handlers.JSON{}
	route, err := handler.Route(http.MethodPost, "/orders", "orders")
	require.NoError(t, err)
	r := post(t, "/orders", first+second, nil, route)
	assert.Equal(t, []string{first, second}, r.payloads)
	assert.Equal(t, []string{"orders", "orders"}, r.streams)
	assert.Empty(t, httpserver.GetStreams(route)[0].Fields)
}

func TestPublicGitHubPayloadsAreStoredIntact(t *testing.T) {
	for name, body := range readSamples(t, "github") {
		t.Run(name, func(t *testing.T) { requireEvents(t, post(t, "/events/x", body, nil), strings.TrimSpace(body)) })
	}
}

func TestPublicValidJSONIsStoredIntact(t *testing.T) {
	for name, value := range readSamples(t, "json") {
		t.Run(name, func(t *testing.T) {
			body := `{"v":` + value + `}`
			if r := post(t, "/events/x", body, nil); strings.Contains(name, "duplicated_key") {
				assert.Equal(t, http.StatusBadRequest, r.Code)
			} else {
				requireEvents(t, r, body)
			}
		})
	}
}
