package engine

import (
	"encoding/json/jsontext"
	"iter"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

func (t *trackedTuple) Field(path string) (v any, present bool) {
	switch path {
	case "meta.id":
		return t.EntryID(), true
	case "meta.tuple":
		return t.id, true
	case "meta.received":
		return t.Received(), true
	case "meta.stream":
		return t.stream.Name, true
	}
	if name, ok := value.CutRequestField(path); ok {
		return pipeline.Object(t.root.Meta).Field(name)
	}
	name, rest, dotted := strings.Cut(path, ".")
	if !dotted {
		return t.ownField(path, value.FindMember)
	}
	// A dot may be part of a name. Only the exact name is tried first, because a search in any letter case is slower.
	if v, present = t.ownField(path, value.FindExactMember); present {
		return v, true
	} else if t.value == nil && t.json != nil {
		v, present = pipeline.Object(t.json).Field(path)
	} else {
		parent, _ := t.ownField(name, value.FindMember)
		nested, _ := parent.(jsontext.Value)
		v, present = pipeline.Object(nested).Field(rest)
	}
	if present {
		return v, true
	}
	return t.ownField(path, value.FindMember)
}

// ownField returns the top-level field that name refers to. findMember searches a tuple that exists only as JSON.
func (t *trackedTuple) ownField(name string, findMember func(gjson.Result, string) (gjson.Result, bool)) (v any, present bool) {
	if names, values, ok := t.asRecord(); ok {
		if i := value.FindName(names, name); i >= 0 {
			return t.recordValue(names[i], values[i]), true
		}
	} else if fields, structValue := t.asStruct(); fields != nil {
		if i := value.FindNameFunc(fields, name, func(f *value.StructField) string { return f.Name }); i >= 0 {
			v, present = fields[i].Read(structValue)
		}
	} else if r, ok := findMember(value.Parse(t.mustJSON()), name); ok {
		return value.FromResult(r, t.getDeclaredField(name).Type), true
	}
	if !present && t.stream.defaultedField != "" && value.DefaultsToReceived(t.getDeclaredField(name)) {
		return t.Received(), true
	}
	return v, present
}

// getDeclaredField returns the field of t's stream that name refers to, or the zero Field.
func (t *trackedTuple) getDeclaredField(name string) pipeline.Field {
	declared, _ := value.FindField(t.stream.Schema, name)
	return declared
}

func (t *trackedTuple) Fields() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		defaultedField := t.stream.defaultedField
		for name, v := range t.ownFields {
			if name == defaultedField {
				defaultedField = ""
			}
			if !yield(name, v) {
				return
			}
		}
		if defaultedField != "" {
			yield(defaultedField, t.Received())
		}
	}
}

func (t *trackedTuple) ownFields(yield func(string, any) bool) {
	if names, values, ok := t.asRecord(); ok {
		for i, name := range names {
			if !yield(name, t.recordValue(name, values[i])) {
				return
			}
		}
	} else if fields, structValue := t.asStruct(); fields != nil {
		for i := range fields {
			if v, present := fields[i].Read(structValue); present && !yield(fields[i].Name, v) {
				return
			}
		}
	} else if object := value.Parse(t.mustJSON()); object.IsObject() {
		for key, r := range object.ForEach {
			declared, ok := t.stream.Field(key.Str)
			if !ok {
				declared.Name = strings.Clone(key.Str)
			}
			if !yield(declared.Name, value.FromResult(r, declared.Type)) {
				return
			}
		}
	}
}

func (t *trackedTuple) asRecord() (names []string, values []any, ok bool) {
	if record, _ := t.value.(*pipeline.Record); record != nil {
		return record.Names, record.Values, true
	}
	record, ok := t.value.(pipeline.Record)
	return record.Names, record.Values, ok
}

func (t *trackedTuple) recordValue(name string, v any) any {
	if _, isText := v.(string); isText {
		return v // text is never converted to the declared type
	}
	declared, _ := t.stream.Field(name)
	return value.Normalize(v, declared.Type)
}

func (t *trackedTuple) asStruct() ([]value.StructField, reflect.Value) {
	v := reflect.Indirect(reflect.ValueOf(t.value))
	if v.Kind() != reflect.Struct {
		return nil, v
	}
	return value.ListStructFields(v.Type()), v
}

func (t *trackedTuple) mustJSON() []byte {
	encoded, err := t.JSON()
	if err != nil {
		panic(err) // the calling task turns this into a dead letter
	}
	return encoded
}

func (t *trackedTuple) GoValue() any { return t.value }

// Decode rejects unknown members if target points to the stream's own Go type, so that a renamed field does not become zero.
func (t *trackedTuple) Decode(target any) error {
	encoded, err := t.JSON()
	if t.stream.defaultedField != "" {
		encoded, err = value.AppendJSON(nil, t.Record())
	}
	switch {
	case err != nil:
		return err
	case value.GetGoType(t.stream.Schema) == reflect.TypeOf(target).Elem():
		return value.DecodeStrict(encoded, target)
	}
	return value.DecodeJSON(encoded, target)
}

func (t *trackedTuple) Record() pipeline.Record {
	var r pipeline.Record
	for name, v := range t.Fields() {
		r.Names, r.Values = append(r.Names, name), append(r.Values, v)
	}
	return r
}
