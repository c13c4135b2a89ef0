package bolts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/headgate/bolts/internal/tuplefields"
	"example.com/headgate/expression"
	"example.com/headgate/internal/decimal"
	"example.com/headgate/pipeline"
)

// Split emits one tuple for each element of a list.
type Split struct {
	_ pipeline.About `label:"Split" help:"Emits one tuple for each element of a list." in:"tuples that hold a list" out:"the elements" pure:"true"`

	List string         `json:"list" validate:"required" help:"The expression that gives the list."`
	As   string         `json:"as,omitempty" help:"The field that holds the element. If not given, each element is an object, and its members are the fields."`
	Keep pipeline.Names `json:"keep,omitempty" help:"Fields of the incoming tuple to copy into each."`
}

// Declare implements [pipeline.Bolt].
func (s Split) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	list, err := expression.Compile(s.List, d.Inputs...)
	if err == nil && list.Type() != pipeline.JSON && list.Type() != pipeline.Any {
		err = fmt.Errorf("`%s` is %s, not a list", list, list.Type())
	}
	copied, keepErr := tuplefields.Check(d, s.Keep)
	names, nameErr := tuplefields.DeclareOutput(d, copied, []pipeline.Field{{Name: s.As}})
	if s.As == "" {
		d.Output()
	}
	return pipeline.Auto(func(_ context.Context, t *pipeline.Tuple, out *pipeline.Output) error {
		elements, err := list.List(t)
		if err != nil {
			return err
		}
		copied := slices.Clip(tuplefields.AppendValues(nil, t, s.Keep))
		records := make([]pipeline.Record, len(elements))
		for i, element := range elements {
			r := &records[i]
			r.Names, r.Values = names, elements[i:i+1:i+1]
			if s.As == "" {
				if *r, err = s.flattenObject(copied, element); err != nil {
					return err
				}
			} else if len(copied) > 0 {
				r.Values = append(copied, element)
			}
			out.Emit(r)
		}
		return nil
	}), errors.Join(err, keepErr, nameErr)
}

// flattenObject returns a record of the copied Keep values followed by the members of element, which must be an object.
func (s Split) flattenObject(copied []any, element any) (pipeline.Record, error) {
	r := pipeline.Record{Names: slices.Clip(s.Keep), Values: copied}
	members, ok := element.(map[string]any)
	if !ok {
		return r, pipeline.Permanent(fmt.Errorf(`%s is not an object, so it needs a name: set "as"`, decimal.Describe(element)))
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(s.Keep, name) {
			return r, pipeline.Permanent(fmt.Errorf(`both the element and "keep" have a field %q; set "as"`, name))
		}
		r.Names, r.Values = append(r.Names, name), append(r.Values, members[name])
	}
	return r, nil
}
