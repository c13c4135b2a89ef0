package pipeline

import "example.com/headgate/internal/value"

// Type is the declared type of a field. A field of any type may also be absent or nil. Its String method returns its
// name in lower case.
type Type = value.Type

// The types, each with the Go type that [Tuple.Field] returns for it.
const (
	Any    Type = value.Any    // not declared: any of those below
	Text   Type = value.Text   // string
	Bool   Type = value.Bool   // bool
	Int    Type = value.Int    // int64
	Float  Type = value.Float  // float64
	Number Type = value.Number // int64, float64, or an encoding/json.Number when neither holds it exactly
	Time   Type = value.Time   // time.Time
	UUID   Type = value.UUID   // uuid.UUID
	Bytes  Type = value.Bytes  // []byte
	JSON   Type = value.JSON   // jsontext.Value: an object or a list
)

// Field is one declared field of a stream:
//
//	pipeline.Field{Name: "total", Type: pipeline.Number}
type Field = value.Field

// Schema describes a stream. Name is the stream's name. Fields lists the fields of its tuples in order, and is empty
// when they are not declared, as on a stream of any JSON. The method Field(name) finds one of them.
type Schema = value.Schema

// Record is a tuple's value as named fields in order, for a bolt that has no Go type to emit:
//
//	pipeline.Record{Names: []string{"word", "count"}, Values: []any{"be", 2}}
//
// Many records may share one Names. A bolt that emits many at once saves allocations with pointers into one slice.
type Record = value.Record

// Object is valid JSON, as a []byte. Its method Field(path) reads a field as [Tuple.Field] does.
type Object = value.Object

// DecodeValue turns a field value that is nested JSON into map[string]any and []any, and keeps numbers exact. It
// returns any other value unchanged.
func DecodeValue(field any) any { return value.DecodeValue(field) }
