package value

import (
	"cmp"
	"encoding"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"strings"
	"sync"
	"time"
	"uuid"
)

// FieldsOf returns the JSON fields of the struct type t, and nil for any other type.
func FieldsOf(t reflect.Type) []Field {
	var fields []Field
	for _, f := range ListStructFields(t) {
		fields = append(fields, f.Field)
	}
	return fields
}

// StructField is a JSON field of a struct type, with its index for reflection.
type StructField struct {
	Field
	Index     []int
	omitsZero bool
}

var structFieldCache sync.Map

// ListStructFields returns the JSON fields of t, or nil unless t is a struct, or a pointer to one, with no marshaler.
func ListStructFields(t reflect.Type) []StructField {
	if cached, ok := structFieldCache.Load(t); ok {
		return cached.([]StructField)
	}
	var fields []StructField
	if s := Indirect(t); s.Kind() == reflect.Struct && !HasMarshaler(s) {
		fields = appendStructFields(nil, s, nil)
	}
	structFieldCache.Store(t, fields)
	return fields
}

func appendStructFields(fields []StructField, t reflect.Type, parent []int) []StructField {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		index := append(parent[:len(parent):len(parent)], f.Index...)
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && Indirect(f.Type).Kind() == reflect.Struct:
			fields = appendStructFields(fields, Indirect(f.Type), index)
		case f.IsExported():
			field := Field{Name: JSONName(f), Type: inferType(f.Type), defaultsToReceived: f.Tag.Get("default") == "received"}
			omitsZero := strings.Contains(options, "omitzero") || strings.Contains(options, "omitempty") && field.Type == Text
			fields = append(fields, StructField{field, index, omitsZero})
		}
	}
	return fields
}

// timeLike is time.Time, or a type that embeds it.
type timeLike interface{ UTC() time.Time }

func inferType(t reflect.Type) Type {
	t = Indirect(t)
	switch {
	case t.Implements(reflect.TypeFor[timeLike]()):
		return Time
	case isUUID(t):
		return UUID
	case t == reflect.TypeFor[jsontext.Value]():
		return JSON
	case t == reflect.TypeFor[stdjson.Number]():
		return Number
	case HasMarshaler(t):
		return Any
	}
	switch t.Kind() {
	case reflect.String:
		return Text
	case reflect.Bool:
		return Bool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64, reflect.Uint8, reflect.Uint16, reflect.Uint32:
		return Int
	case reflect.Uint, reflect.Uint64:
		return Number
	case reflect.Float32, reflect.Float64:
		return Float
	case reflect.Interface:
		return Any
	case reflect.Slice, reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 {
			return Bytes
		}
	}
	return JSON
}

// isUUID reports whether t is the standard library's UUID or that of github.com/google/uuid, which many programs use.
func isUUID(t reflect.Type) bool {
	return t == reflect.TypeFor[uuid.UUID]() || t.Name() == "UUID" && t.PkgPath() == "github.com/google/uuid"
}

// HasMarshaler reports whether t has a method that defines its JSON.
func HasMarshaler(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[json.MarshalerTo]()) ||
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// Indirect returns the type that t points to, through any number of pointers.
func Indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// Read returns the field's value in the struct v, and whether the JSON of v would have the field.
func (f *StructField) Read(v reflect.Value) (any, bool) {
	v, err := v.FieldByIndexErr(f.Index)
	if err != nil || (f.omitsZero || f.defaultsToReceived) && v.IsZero() {
		return nil, false
	}
	if v = reflect.Indirect(v); !v.IsValid() {
		return nil, true
	}
	switch kind := v.Kind(); {
	case f.Type == Text && kind == reflect.String:
		return v.String(), true
	case f.Type == Int && v.CanInt():
		return v.Int(), true
	}
	return Normalize(v.Interface(), f.Type), true
}

// JSONName returns the name that f has in JSON.
func JSONName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(name, f.Name)
}
