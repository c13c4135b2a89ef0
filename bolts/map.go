package bolts

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/expression"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Map emits one tuple for each input tuple: either only Fields, or the input with Set applied and Drop removed. Every
// expression reads the unmodified input tuple.
type Map struct {
	_ pipeline.About `label:"Map" help:"Computes, adds and drops fields." in:"any tuples" out:"one tuple for each" pure:"true"`

	Fields pipeline.Pairs[string] `json:"fields,omitempty" help:"The only fields to emit, each with its expression."`
	Set    pipeline.Pairs[string] `json:"set,omitempty" help:"Fields to add or replace, each with its expression."`
	Drop   pipeline.Names         `json:"drop,omitempty" help:"Fields to leave out."`
}

// Declare implements [pipeline.Bolt].
func (m Map) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	editsInput := len(m.Set)+len(m.Drop) > 0
	if editsInput == (len(m.Fields) > 0) {
		return nil, errors.New(`a map bolt takes either "fields", or "set" and "drop"`)
	}
	_, err := tuplefields.Check(d, m.Drop)
	if slices.ContainsFunc(m.Drop, func(name string) bool { return isNested(d, name) }) {
		err = errors.New(`"drop" takes whole fields, not paths into them`)
	}
	var expressions []*expression.Expression
	var fields []pipeline.Field
	for _, pair := range slices.Concat(m.Fields, m.Set) {
		e, compileErr := expression.Compile(pair.Value, d.Inputs...)
		if err = errors.Join(err, compileErr); compileErr == nil {
			expressions, fields = append(expressions, e), append(fields, pipeline.Field{Name: pair.Name, Type: e.Type()})
		}
	}
	names, compileErr := tuplefields.DeclareOutput(d, fields)
	replaced := slices.Concat(names, m.Drop)
	if inputFields := d.Fields(); editsInput && len(inputFields) == 0 {
		d.Output()
	} else if editsInput {
		copied := slices.Clone(inputFields)
		for _, name := range replaced {
			if match, ok := value.FindField(pipeline.Schema{Fields: inputFields}, name); ok {
				copied = slices.DeleteFunc(copied, func(f pipeline.Field) bool { return f.Name == match.Name })
			}
		}
		d.Output(append(copied, fields...)...)
	}
	return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		r := pipeline.Record{Names: names, Values: make([]any, 0, len(names))}
		if editsInput {
			r = copyFieldsExcept(t, replaced)
			r.Names = append(r.Names, names...)
		}
		for _, e := range expressions {
			result, err := e.Eval(t)
			if err != nil {
				return err
			}
			r.Values = append(r.Values, result)
		}
		out.Emit(r)
		return nil
	}), errors.Join(err, compileErr)
}

// copyFieldsExcept returns the fields of t, without those that the names in excluded refer to.
func copyFieldsExcept(t *pipeline.Tuple, excluded []string) pipeline.Record {
	r := t.Record()
	var indexes []int
	for _, name := range excluded {
		if i := value.FindName(r.Names, name); i >= 0 {
			indexes = append(indexes, i)
		}
	}
	slices.Sort(indexes)
	for _, i := range slices.Backward(slices.Compact(indexes)) {
		r.Names, r.Values = slices.Delete(r.Names, i, i+1), slices.Delete(r.Values, i, i+1)
	}
	return r
}

// isNested reports whether name is a path into a field: it contains a dot, and no input declares a field with that
// name.
func isNested(d *pipeline.Declaration, name string) bool {
	return strings.Contains(name, ".") && !slices.ContainsFunc(d.Inputs, func(s pipeline.Schema) bool {
		_, declared := value.FindField(s, name)
		return declared
	})
}
