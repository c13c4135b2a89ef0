// Package tuplefields checks the field names in a bolt's properties, and reads those fields from tuples.
package tuplefields

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Check verifies that d's inputs have each of paths, and returns the paths as typed fields.
func Check(d *pipeline.Declaration, paths []string) ([]pipeline.Field, error) {
	fields, errs := make([]pipeline.Field, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		fields[i].Name = path
		fields[i].Type, errs[i] = d.CheckField(path)
	}
	return fields, errors.Join(errs...)
}

// DeclareOutput declares the bolt's own stream with the concatenated fields, and returns their names.
func DeclareOutput(d *pipeline.Declaration, parts ...[]pipeline.Field) (names []string, err error) {
	fields := slices.Concat(parts...)
	for _, f := range fields {
		if slices.Contains(names, f.Name) {
			err = fmt.Errorf("the output has two fields named %q; rename one", f.Name)
		}
		names = append(names, f.Name)
	}
	d.Output(fields...)
	return slices.Clip(names), err
}

// AppendValues appends t's value at each of paths to values, with nil for a missing field.
func AppendValues(values []any, t *pipeline.Tuple, paths []string) []any {
	for _, path := range paths {
		value, _ := t.Field(path)
		values = append(values, value)
	}
	return values
}

// EncodeValues returns t's values at fields as a JSON array, with null for a missing field.
func EncodeValues(t *pipeline.Tuple, fields []string) (dst []byte, err error) {
	dst = append(dst, '[')
	for i, v := range AppendValues(nil, t, fields) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = value.AppendJSON(dst, v); err != nil {
			return nil, pipeline.Permanent(err)
		}
	}
	return append(dst, ']'), nil
}

// FindInput returns the index in d.Inputs of the stream called name, which may omit the bolt's prefix.
func FindInput(d *pipeline.Declaration, name string) (int, error) {
	var names []string
	for _, input := range d.Inputs {
		names = append(names, input.Name)
	}
	for _, isMatch := range []func(string) bool{
		func(full string) bool { return full == name },
		func(full string) bool { return strings.HasSuffix(full, "."+name) }, // a stream may be named without its bolt, as in a bolt's "from"
	} {
		if i := slices.IndexFunc(names, isMatch); i >= 0 {
			return i, nil
		}
	}
	return 0, fmt.Errorf("the bolt does not read a stream %q%s", name, suggest.Among(name, names))
}

// EncodeTuple returns t's JSON, including the defaults that its stream declares.
func EncodeTuple(t *pipeline.Tuple) ([]byte, error) {
	if len(t.Schema().Fields) == 0 {
		return t.JSON()
	}
	raw, err := value.AppendJSON(nil, t.Record())
	return raw, pipeline.Permanent(err)
}
