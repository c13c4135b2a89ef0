// Package value defines the values of a tuple's fields: their types, their JSON encoding, and how a field is read from
// JSON or from a Go struct.
package value

import "reflect"

// Type is the declared type of a field. Package pipeline documents it for users.
type Type uint8

// The types, each with the Go type of its values.
const (
	Any    Type = iota // not declared: any of those below
	Text               // string
	Bool               // bool
	Int                // int64
	Float              // float64
	Number             // int64, float64, or an encoding/json.Number when neither holds it exactly
	Time               // time.Time
	UUID               // uuid.UUID
	Bytes              // []byte
	JSON               // jsontext.Value: an object or a list
)

var typeNames = []string{"any", "text", "bool", "int", "float", "number", "time", "uuid", "bytes", "json"}

func (t Type) String() string { return typeNames[t] }

// Field is one declared field of a stream.
type Field struct {
	Name string
	Type Type

	defaultsToReceived bool // from the tag `default:"received"`
}

// Schema describes a stream: its name and the fields of its tuples, in order. Fields is empty if they are not declared.
type Schema struct {
	Name   string
	Fields []Field

	goType   reflect.Type
	recorder *ReadRecorder
}

// NewSchema returns the schema of a stream whose tuples are of goType.
func NewSchema(name string, goType reflect.Type) Schema {
	return Schema{Name: name, Fields: FieldsOf(goType), goType: goType}
}

// Describe returns s.
func (s Schema) Describe() Schema { return s }

// Field finds a declared field by name.
func (s Schema) Field(name string) (Field, bool) {
	for _, f := range s.Fields {
		if f.Name == name {
			return f, true
		}
	}
	return Field{}, false
}

// FindField returns the declared field of s that name refers to; see [FindName].
func FindField(s Schema, name string) (Field, bool) {
	if i := FindNameFunc(s.Fields, name, func(f *Field) string { return f.Name }); i >= 0 {
		return s.Fields[i], true
	}
	return Field{}, false
}

// GetGoType returns the type that was given to [NewSchema], or nil.
func GetGoType(s Schema) reflect.Type { return s.goType }

// DefaultsToReceived reports whether f reads as the entry's receive time when it is absent.
func DefaultsToReceived(f Field) bool { return f.defaultsToReceived }
