// Package aggregate compiles and evaluates the aggregates of the window and gather bolts, such as count() and avg(temp).
package aggregate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/headgate/expression"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/pipeline"
)

var (
	aggregateKinds  = []string{"count", "sum", "min", "max", "avg", "first", "last", "distinct"}
	aggregateSyntax = regexp.MustCompile(`(?s)^\s*(\w+)\s*\((.*)\)\s*$`)
)

// List holds the compiled aggregates of a window's or a gather's "values" property, in order.
type List []aggregateFunc

// aggregateFunc is one aggregate call, such as avg(temp).
type aggregateFunc struct {
	kind     string
	argument *expression.Expression
}

// Compile compiles a "values" property against d's inputs, and returns the output field of each aggregate.
func Compile(d *pipeline.Declaration, values pipeline.Pairs[string]) (list List, fields []pipeline.Field, err error) {
	for _, pair := range values {
		a, compileErr := compileAggregate(d, pair.Value)
		if compileErr != nil {
			err = errors.Join(err, fmt.Errorf("value %q: %w", pair.Name, compileErr))
			continue
		}
		list, fields = append(list, a), append(fields, pipeline.Field{Name: pair.Name, Type: a.resultType()})
	}
	return list, fields, err
}

func compileAggregate(d *pipeline.Declaration, source string) (a aggregateFunc, err error) {
	parts := aggregateSyntax.FindStringSubmatch(source)
	if parts == nil {
		return a, fmt.Errorf("`%s` is not one aggregate, such as count() or avg(temp)", source)
	}
	a.kind = strings.ToLower(parts[1])
	argument := strings.TrimSpace(parts[2])
	if !slices.Contains(aggregateKinds, a.kind) {
		return a, fmt.Errorf("unknown aggregate %q%s", a.kind, suggest.Among(a.kind, aggregateKinds))
	} else if a.kind == "count" && (argument == "" || argument == "*") {
		argument = "true"
	} else if parenIndex := strings.Index(argument, ")"); parenIndex >= 0 && !strings.ContainsAny(argument[:parenIndex], "(\"'`") {
		return a, fmt.Errorf("`%s` is not one aggregate; combine several in a map bolt that follows", source)
	}
	if a.argument, err = expression.Compile(argument, d.Inputs...); err != nil {
		return a, err
	}
	numbers := []pipeline.Type{pipeline.Any, pipeline.Int, pipeline.Float, pipeline.Number}
	if (a.kind == "sum" || a.kind == "avg") && !slices.Contains(numbers, a.argument.Type()) {
		err = fmt.Errorf("%s takes numbers, and `%s` is %s", a.kind, a.argument, a.argument.Type())
	}
	return a, err
}

func (a aggregateFunc) resultType() pipeline.Type {
	switch {
	case a.kind == "count" || a.kind == "distinct":
		return pipeline.Int
	case a.kind == "avg":
		return pipeline.Float
	case a.kind == "sum" && a.argument.Type() == pipeline.Any:
		return pipeline.Number
	}
	return a.argument.Type()
}

// String formats the aggregates for [pipeline.Stateful.Shape]. The format is stored, so it must not change.
func (list List) String() string {
	var parts []string
	for _, a := range list {
		parts = append(parts, fmt.Sprintf("%s(%s)", a.kind, strings.Join(strings.Fields(a.argument.String()), "")))
	}
	return strings.Join(parts, " ")
}

// DistinctSlots yields the slot index of each distinct aggregate.
func (list List) DistinctSlots(yield func(slot int) bool) {
	for slot, a := range list {
		if a.kind == "distinct" && !yield(slot) {
			return
		}
	}
}

// HasDistinct reports whether any aggregate is a distinct count.
func (list List) HasDistinct() bool {
	return slices.ContainsFunc(list, func(a aggregateFunc) bool { return a.kind == "distinct" })
}
