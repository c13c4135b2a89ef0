// Package schemagen generates JSON Schemas, for the OpenAPI documents and for topology files. [Dialect.Generate] turns a
// [Type] into a schema. A [Registry] derives Types from Go types, and package catalog from component descriptions.
package schemagen

import (
	"maps"
	"slices"
)

// Node is a JSON Schema, or an object within one.
type Node = map[string]any

// Dialect selects the decoding rules that a schema describes.
type Dialect int

const (
	// JSON is for HTTP bodies: each value has exactly its type, and unknown keys are ignored.
	JSON Dialect = iota
	// YAML is for configuration files: any scalar is a string, one value is a list of one, and unknown keys are errors.
	YAML
)

// Type describes the values that a schema accepts. The zero Type accepts any value.
type Type struct {
	// Kind is a JSON Schema type name, such as "string" or "object", or "" to leave the type open.
	Kind string
	// Element is the type of an array's items or of a map's values. An object without it has Properties instead.
	Element    *Type
	Properties []Property
	// Keywords are copied into the schema as they are: $ref, enum, format, description and so on.
	Keywords Node
}

// Property is one key of an object.
type Property struct {
	Name     string
	Type     Type
	Required bool
}

// Generate returns the JSON Schema of t in dialect d.
func (d Dialect) Generate(t Type) Node {
	schema := Node{}
	switch {
	case t.Kind == "":
	case t.Kind == "string" && d == YAML:
		schema["type"] = []string{"string", "number", "boolean"}
	case t.Kind == "array":
		item := d.Generate(*t.Element)
		if schema = (Node{"type": "array", "items": item}); d == YAML {
			schema = Node{"anyOf": []Node{item, schema}}
		}
	case t.Kind == "object" && t.Element != nil:
		schema = Node{"type": "object", "additionalProperties": d.Generate(*t.Element)}
	case t.Kind == "object":
		schema = d.generateObject(t.Properties)
	default:
		schema["type"] = t.Kind
	}
	maps.Copy(schema, t.Keywords)
	return schema
}

func (d Dialect) generateObject(properties []Property) Node {
	schemas, required := Node{}, []string{}
	for _, property := range properties {
		schemas[property.Name] = d.Generate(property.Type)
		if property.Required && !slices.Contains(required, property.Name) {
			required = append(required, property.Name)
		}
	}
	schema := Node{"type": "object", "properties": schemas}
	if d == YAML {
		schema["additionalProperties"], schema["required"] = false, required
	} else if len(required) > 0 {
		schema["required"] = slices.Sorted(slices.Values(required))
	}
	return schema
}
