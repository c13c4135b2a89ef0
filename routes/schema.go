package routes

// SchemaProvider is a type that describes its own JSON in OpenAPI.
type SchemaProvider interface {
	// OpenAPISchema returns a JSON Schema. It is called on the zero value.
	OpenAPISchema() map[string]any
}
