// Package expression implements the language in which bolts and routes compute with fields. docs/expressions.md
// describes it.
//
// The syntax and parser are expr-lang/expr's. The syntax tree is compiled to closures instead of running on expr's
// virtual machine, which wraps integers on overflow, fails on missing values and does not limit loops.
package expression

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

const (
	maxSourceBytes = 64 << 10
	maxNodes       = 10_000
)

// Fields is the input of an expression: a *[pipeline.Tuple], or a [pipeline.Object] for JSON outside a topology.
type Fields interface {
	// Field returns the value at a dotted path, and whether the path exists.
	Field(path string) (value any, present bool)
}

// Expression is a compiled expression, safe for concurrent use. Its result depends only on the fields that it reads.
// Errors quote the source, and evaluation errors are [pipeline.Permanent].
type Expression struct {
	term
	source string
	slots  int
}

// Compile compiles source, and checks its fields against the streams inputs. With no inputs, any field is allowed.
func Compile(source string, inputs ...pipeline.Schema) (*Expression, error) {
	return compile(source, pipeline.Any, inputs)
}

// Condition is [Compile] for an expression that must be true or false.
func Condition(source string, inputs ...pipeline.Schema) (*Expression, error) {
	return compile(source, pipeline.Bool, inputs)
}

func compile(source string, expected pipeline.Type, inputs []pipeline.Schema) (_ *Expression, err error) {
	e := &Expression{source: source}
	defer e.recoverError(&err)
	if strings.TrimSpace(source) == "" {
		fail("the expression is empty")
	} else if len(source) > maxSourceBytes {
		fail("the expression is longer than the limit of %d KiB", maxSourceBytes>>10)
	}
	checkHyphens(source, inputs)
	config := conf.CreateNew()
	config.MaxNodes = maxNodes
	tree, err := parser.ParseWithConfig(source, config)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		fail("%s, at column %d", syntax.Message, syntax.Column+1)
	}
	if len(inputs) == 0 {
		inputs = []pipeline.Schema{{}}
	}
	c := compiler{inputs: &pipeline.Declaration{Inputs: inputs}}
	e.term = c.compileAs(expected, must(tree, err).Node)
	e.slots = c.slotCount
	return e, nil
}

// String returns the source.
func (e *Expression) String() string { return e.source }

// Type returns the static type of the result, or [pipeline.Any] if it is known only at run time.
func (e *Expression) Type() pipeline.Type { return e.typ }

// Path returns the field's path if the expression is only a field reference. The caller can then read the field itself,
// to distinguish absent from null.
func (e *Expression) Path() (path string, ok bool) { return e.path, e.path != "" }

// Eval returns the result, as one of the Go types that [pipeline.Type] lists, or nil for null or a missing field.
func (e *Expression) Eval(fields Fields) (v any, err error) {
	if e.path != "" {
		v, _ = fields.Field(e.path)
		return v, nil
	}
	defer e.recoverError(&err)
	r := e.newEvaluation(fields)
	switch v = e.eval(r); v.(type) {
	case []any, map[string]any:
		r.chargeValue(v)
		return jsontext.Value(must(value.AppendJSON(nil, v))), nil
	}
	return v, nil
}

// Test evaluates a condition. Null is false.
func (e *Expression) Test(fields Fields) (_ bool, err error) {
	defer e.recoverError(&err)
	return toBool(e.eval(e.newEvaluation(fields))), nil
}

// List evaluates an expression whose result is a list. Nested lists and objects are []any and map[string]any. Null
// gives an empty list.
func (e *Expression) List(fields Fields) (_ []any, err error) {
	defer e.recoverError(&err)
	r := e.newEvaluation(fields)
	return toList(r.chargeValue(e.eval(r))), nil
}

func (e *Expression) newEvaluation(fields Fields) *evaluation {
	return &evaluation{fields: fields, slots: make([]any, e.slots)}
}

// abortError is the panic value that aborts a compilation or an evaluation. recoverError converts it to an error.
type abortError struct{ error }

func fail(format string, args ...any) { panic(abortError{fmt.Errorf(format, args...)}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(abortError{err})
	}
	return value
}

func (e *Expression) recoverError(err *error) {
	switch r := recover().(type) {
	case nil:
	case abortError:
		*err = pipeline.Permanent(fmt.Errorf("expression `%.200s`: %w", e.source, r.error))
	default:
		panic(r)
	}
}
