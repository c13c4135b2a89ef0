package schemagen

import (
	"maps"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/jsontype"
)

// Registry derives the schemas of an OpenAPI document from the json, validate and doc tags of Go types, and collects
// those of named types as components. A type may override its schema with a method OpenAPISchema() map[string]any, and
// its component's name with a method SchemaName() string. Both are called on the zero value.
type Registry struct {
	components Node
	names      map[reflect.Type]string
}

// NewRegistry returns a registry with no components.
func NewRegistry() *Registry { return &Registry{components: Node{}, names: map[reflect.Type]string{}} }

// Components returns the schemas of the named types seen so far, for components/schemas in an OpenAPI document.
func (r *Registry) Components() Node { return r.components }

// Generate returns the schema of t or, if t is a named struct, map or slice, a reference to its component.
func (r *Registry) Generate(t reflect.Type) Node { return JSON.Generate(r.describeType(t)) }

var nonAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// describeType returns the Type of t, with a Keywords map that the caller may change.
func (r *Registry) describeType(t reflect.Type) Type {
	t = jsontype.Indirect(t)
	if provider, ok := reflect.New(t).Interface().(interface{ OpenAPISchema() map[string]any }); ok {
		return Type{Keywords: maps.Clone(provider.OpenAPISchema())}
	}
	switch kind := jsontype.GetKind(t); {
	case t == reflect.TypeFor[time.Time]():
		return Type{Kind: "string", Keywords: Node{"format": "date-time"}}
	case kind != "object" && kind != "array":
		return Type{Kind: kind, Keywords: Node{}}
	case t.Name() == "":
		return r.describeComposite(t)
	}
	if r.names[t] == "" {
		name := r.chooseName(t)
		r.names[t], r.components[name] = name, Node{} // reserve the name first, in case t is recursive
		r.components[name] = JSON.Generate(r.describeComposite(t))
	}
	return Type{Keywords: Node{"$ref": "#/components/schemas/" + r.names[t]}}
}

// chooseName returns an unused component name for t, with a numeric suffix if another type has the same name.
func (r *Registry) chooseName(t reflect.Type) string {
	base := nonAlphanumeric.ReplaceAllString(strings.ToUpper(t.Name()[:1])+t.Name()[1:], "")
	if named, ok := reflect.New(t).Interface().(interface{ SchemaName() string }); ok {
		base = named.SchemaName()
	}
	name := base
	for suffix := 2; name == "" || r.components[name] != nil; suffix++ {
		name = base + strconv.Itoa(suffix)
	}
	return name
}

func (r *Registry) describeComposite(t reflect.Type) Type {
	if t.Kind() == reflect.Struct {
		return Type{Kind: "object", Properties: r.describeFields(t), Keywords: Node{}}
	}
	return Type{Kind: jsontype.GetKind(t), Element: new(r.describeType(t.Elem())), Keywords: Node{}}
}

// describeFields returns the properties of struct type t, including those of its inlined structs.
func (r *Registry) describeFields(t reflect.Type) (properties []Property) {
	for _, field := range jsontype.ListFields(t) {
		if !field.Inline {
			properties = append(properties, Property{Name: field.JSONName, Type: r.describeField(field), Required: field.IsRequired()})
		} else if inner := jsontype.Indirect(field.Type); inner.Kind() == reflect.Struct && inner != t {
			properties = append(properties, r.describeFields(inner)...)
		}
	}
	return properties
}

func (r *Registry) describeField(field jsontype.Field) Type {
	described := Type{Kind: "string", Keywords: Node{}}
	if !field.Quoted {
		described = r.describeType(field.Type)
		for _, rule := range field.GetOwnRules() {
			addConstraint(described.Keywords, jsontype.GetKind(field.Type), rule)
		}
	}
	if doc := field.Tag.Get("doc"); doc != "" {
		described.Keywords["description"] = doc
	}
	return described
}
