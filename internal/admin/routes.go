package admin

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"net/http"
	"net/http/httptest"
	"strings"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/operation"
)

// RouteList describes the deployed routes.
type RouteList struct {
	Routes  []RouteView    `json:"routes"`
	OpenAPI jsontext.Value `json:"openapi" doc:"Their document, which has the schemas."`
}

// RouteView is a route and its streams.
type RouteView struct {
	Method  string       `json:"method"`
	Path    string       `json:"path"`
	Query   bool         `json:"query,omitzero"`
	Streams []StreamView `json:"streams"`
}

// listRoutes describes the deployed routes. The result contains no secret.
func listRoutes(_ context.Context, g *gateway.Gateway, _ struct{}) (all RouteList, err error) {
	served := g.Deployment().Config.Routes
	for _, r := range served {
		method, path, _ := strings.Cut(r.String(), " ")
		all.Routes = append(all.Routes, RouteView{method, path, httpserver.IsQuery(r), newStreamViews(httpserver.GetStreams(r))})
	}
	document, err := httpserver.OpenAPI(served)
	if err == nil {
		all.OpenAPI, err = config.ConvertToJSON(config.File{Text: string(document)})
	}
	return all, err
}

// SendRequest is an HTTP request to send to a route.
type SendRequest struct {
	Method  string            `json:"method,omitempty" doc:"POST if not given."`
	Path    string            `json:"path" validate:"required"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// SendResult is the route's response.
type SendResult struct {
	Status int    `json:"status"`
	ID     string `json:"id,omitempty" doc:"Of the first entry."`
	Body   string `json:"body"`
}

// sendRequest passes a request to the routes, as if from loopback. It stores a real event, and needs the route's own
// credentials.
func sendRequest(ctx context.Context, g *gateway.Gateway, request SendRequest) (SendResult, error) {
	httpRequest, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodPost), "http://localhost/"+strings.TrimPrefix(request.Path, "/"), strings.NewReader(request.Body))
	if err != nil {
		return SendResult{}, operation.RequestError{Err: err}
	}
	httpRequest.RemoteAddr = "127.0.0.1:0"
	for name, value := range request.Headers {
		httpRequest.Header.Set(name, value)
	}
	w := httptest.NewRecorder()
	g.Server.ServeHTTP(w, httpRequest)
	return SendResult{w.Code, w.Header().Get("Headgate-Id"), strings.ToValidUTF8(w.Body.String(), "?")}, nil
}
