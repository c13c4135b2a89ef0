package value

import (
	"fmt"
	"slices"
	"strings"

	"example.com/headgate/internal/suggest"
)

// metaFields are the fields that every tuple has in addition to its own.
var metaFields = map[string]Type{"meta.id": UUID, "meta.tuple": UUID, "meta.received": Time, "meta.stream": Text}

// CutRequestField reports whether path is a meta field of the entry's request, and returns its name in the request metadata.
func CutRequestField(path string) (name string, ok bool) {
	if name, ok = strings.CutPrefix(path, "meta."); !ok {
		return "", false
	}
	if name == "headers" || strings.HasPrefix(strings.ToLower(name), "headers.") {
		return strings.ToLower(name), true
	}
	return name, name == "caller" || name == "key" || name == "traceparent" || name == "tracestate"
}

// CheckField returns the type of the field at path, or an error if none of inputs can have that field. A name
// matches exactly, or else in any letter case.
func CheckField(inputs []Schema, path string) (Type, error) {
	if t, ok := metaFields[path]; ok {
		return t, nil
	} else if _, ok := CutRequestField(path); ok {
		return Any, nil
	}
	var types []Type
	var names []string
	first, _, _ := strings.Cut(path, ".")
	for _, input := range inputs {
		if f, ok := FindField(input, path); ok {
			types = append(types, f.Type)
		} else if _, ok := FindField(input, first); ok || len(input.Fields) == 0 {
			types = append(types, Any)
		}
		for _, f := range input.Fields {
			names = append(names, f.Name)
		}
	}
	if types = slices.Compact(types); len(types) == 0 {
		return Any, fmt.Errorf("stream %q has no field %q%s", inputs[0].Name, path, suggest.Among(path, names))
	}
	recordRead(inputs, path)
	if len(types) == 1 {
		return types[0], nil
	}
	return Any, nil
}
