// Package openapi writes OpenAPI 3.1 documents.
package openapi

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v4"
)

// Node is an object of a document.
type Node = map[string]any

// Encode returns a document in YAML. The same content always gives the same bytes.
func Encode(title, description string, paths map[string]Node, components Node) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(struct { // a struct keeps the top keys in their usual order
		OpenAPI    string
		Info       Node
		Paths      map[string]Node
		Components Node
	}{"3.1.0", Node{"title": title, "version": "1", "description": description}, paths, components}), encoder.Close())
	return text.Bytes(), err
}
