package httpserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/routes"
)

func TestANumberKeyThatFormat1StoredIsStillADuplicate(t *testing.T) {
	options := httpserver.Options{Keys: openKeyIndex(t)}
	format1Key := func(*routes.Request[routes.Object]) ([]byte, error) { return []byte("42"), nil }
	newTestServer(t, options, newJSONRoute("/in").DedupeFunc(format1Key, 0)).post("/in", `{"id":42}`)
	reply := newTestServer(t, options, newJSONRoute("/in").Dedupe("id", 0)).post("/in", `{"id":42} {"id":43}`)
	assert.Equal(t, "1", reply.Header().Get("Headgate-Duplicates"))
}
