package sinks

import (
	"strings"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// selectsField reports whether the configured name refers to field, which is one of t's.
func selectsField(t *pipeline.Tuple, name, field string) bool {
	if name == field || !strings.EqualFold(name, field) {
		return name == field
	}
	names := t.Record().Names
	return names[value.FindName(names, name)] == field
}

// selectsDeclaredField is like selectsField for one of a stream's declared fields.
func selectsDeclaredField(declared []pipeline.Field, name, field string) bool {
	match, ok := value.FindField(pipeline.Schema{Fields: declared}, name)
	return name == field || ok && match.Name == field
}
