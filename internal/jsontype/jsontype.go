// Package jsontype describes how Go types and struct fields appear in JSON.
package jsontype

import (
	"cmp"
	"encoding"
	stdjson "encoding/json"
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
)

// Field is a struct field with its json and validate tags parsed.
type Field struct {
	reflect.StructField
	JSONName string   // the key in JSON
	Inline   bool     // the field's members are flattened into the parent object
	Quoted   bool     // the value is a number encoded as a JSON string
	Rules    []string // the comma-separated parts of the validate tag
}

// ParseField parses the tags of f.
func ParseField(f reflect.StructField) Field {
	options := strings.Split(f.Tag.Get("json"), ",")
	name, options := options[0], options[1:]
	return Field{
		StructField: f,
		JSONName:    cmp.Or(name, f.Name),
		Inline:      f.Anonymous && name == "" || slices.Contains(options, "inline") || slices.Contains(options, "embed"),
		Quoted:      slices.Contains(options, "string"),
		Rules:       strings.FieldsFunc(f.Tag.Get("validate"), func(r rune) bool { return r == ',' }),
	}
}

// ListFields returns the fields of struct type t that JSON can be decoded into.
func ListFields(t reflect.Type) (fields []Field) {
	for f := range t.Fields() {
		if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
			fields = append(fields, ParseField(f))
		}
	}
	return fields
}

// GetOwnRules returns the rules before "dive", which apply to the field itself and not to its elements.
func (f Field) GetOwnRules() []string {
	if dive := slices.Index(f.Rules, "dive"); dive >= 0 {
		return f.Rules[:dive]
	}
	return f.Rules
}

// IsRequired reports whether the field itself has the rule "required".
func (f Field) IsRequired() bool { return slices.Contains(f.GetOwnRules(), "required") }

// Indirect returns t with every level of pointer removed.
func Indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func implementsJSONUnmarshaler(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[json.UnmarshalerFrom](t)
}

// HasCustomDecoder reports whether t is a JSON or text unmarshaler, so that its Go fields do not describe its JSON.
func HasCustomDecoder(t reflect.Type) bool {
	return implementsJSONUnmarshaler(t) || implements[encoding.TextUnmarshaler](t)
}

// IsCollection reports whether t is a slice, array or map with no custom decoder.
func IsCollection(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map) && !HasCustomDecoder(t)
}

// GetKind returns the JSON Schema type that decodes into t, or "" if there is no single such type.
func GetKind(t reflect.Type) string {
	switch t = Indirect(t); {
	case implementsJSONUnmarshaler(t):
		return ""
	case t == reflect.TypeFor[stdjson.Number]():
		return "number"
	case HasCustomDecoder(t), t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr:
		return "integer"
	case t.Kind() == reflect.Float32, t.Kind() == reflect.Float64:
		return "number"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "object"
	case IsCollection(t) && t.Elem() == reflect.TypeFor[byte]():
		return "string" // base64
	case IsCollection(t):
		return "array"
	}
	return ""
}
