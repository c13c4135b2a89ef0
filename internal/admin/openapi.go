package admin

import (
	"net/http"
	"reflect"

	"example.com/headgate/internal/openapi"
	"example.com/headgate/internal/schemagen"
	"example.com/headgate/routes"
)

// OpenAPI describes the admin API.
func OpenAPI() ([]byte, error) {
	schemas := schemagen.NewRegistry()
	content := func(mediaType string, t reflect.Type) openapi.Node {
		return openapi.Node{mediaType: openapi.Node{"schema": schemas.Generate(t)}}
	}
	paths := map[string]openapi.Node{}
	for _, o := range operations {
		name, summary, in, out := o.describe()
		paths["/api/"+name] = openapi.Node{"post": openapi.Node{
			"summary": summary, "security": []openapi.Node{{"token": []string{}}},
			"requestBody": openapi.Node{"content": content("application/json", in)},
			"responses": openapi.Node{
				"200":     openapi.Node{"description": http.StatusText(http.StatusOK), "content": content("application/json", out)},
				"default": openapi.Node{"description": "The request was refused, or failed.", "content": content("application/problem+json", reflect.TypeFor[routes.Problem]())},
			},
		}}
	}
	return openapi.Encode("Headgate admin API",
		"With Accept: "+streamType+", a reply is lines of {progress: [done, total]} and then {result} or {problem}.", paths, openapi.Node{
			"schemas":         schemas.Components(),
			"securitySchemes": openapi.Node{"token": openapi.Node{"type": "http", "scheme": "bearer", "description": "The data directory's admin.token."}},
		})
}
