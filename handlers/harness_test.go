package handlers_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

type headers = map[string]string

// result is a reply and the payloads that its request stored.
type result struct {
	*httptest.ResponseRecorder
	streams, payloads []string
}

func (r *result) Append(_ context.Context, emissions []pipeline.Emission) (pipeline.ID, error) {
	for _, e := range emissions {
		payload, err := value.AppendJSON(nil, e.Value)
		if err != nil {
			return pipeline.ID{}, err
		}
		r.streams, r.payloads = append(r.streams, e.Stream), append(r.payloads, string(payload))
	}
	return pipeline.ID{1}, nil
}

// post sends a body to the stock routes and any others.
func post(t require.TestingT, path, body string, h headers, others ...*routes.Route) *result {
	r := &result{ResponseRecorder: httptest.NewRecorder()}
	server, err := httpserver.NewServer(append(handlers.Stock(), others...), httpserver.Options{Appender: r})
	require.NoError(t, err)
	request := httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(body))
	for name, value := range h {
		request.Header.Set(name, value)
	}
	server.ServeHTTP(r, request)
	return r
}

// readSamples returns the public sample files of one kind by name, which are kept outside the repository.
func readSamples(t *testing.T, kind string) map[string]string {
	files := map[string]string{}
	for _, path := range testserver.FindSamples(t, kind+"/*.json") {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		files[filepath.Base(path)] = string(content)
	}
	return files
}
