package httpserver

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"example.com/headgate/internal/schemagen"
	"example.com/headgate/routes"
)

// compileSchema compiles a JSON Schema, with format assertions on and external references disabled.
func compileSchema(schema string) (*itemSchema, error) {
	const name = "headgate:schema"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	s := new(itemSchema)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.TrimPrefix(schema, "\uFEFF")))
	if err == nil {
		err = compiler.AddResource(name, document)
	}
	if s.document = document; err == nil {
		s.compiled, err = compiler.Compile(name)
	}
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return s, nil
}

type itemSchema struct {
	document any
	compiled *jsonschema.Schema
}

// validate returns a 422 that lists the item's schema violations. The causes quote the item's values only if
// mayQuoteValues.
func (s *itemSchema) validate(item []byte, mayQuoteValues bool) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(item))
	if err != nil {
		return err
	} else if hasOversizedNumber(value) {
		return routes.Invalid(routes.Fault{Cause: "has a number past the limit of 1,000 digits, or 3 in its exponent"})
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(value))
	if !failed {
		return nil
	}
	faults := appendSchemaFaults(nil, failure, mayQuoteValues)
	slices.SortFunc(faults, func(a, b routes.Fault) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Cause, b.Cause))
	})
	return routes.Invalid(faults...)
}

// hasOversizedNumber reports whether value contains a number that is too expensive to validate, because the schema
// library expands numbers to arbitrary precision.
func hasOversizedNumber(value any) bool {
	switch v := value.(type) {
	case stdjson.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		return len(v) > 1000 || len(strings.TrimLeft(exponent, "+-0")) > 3
	case []any:
		return slices.ContainsFunc(v, hasOversizedNumber)
	case map[string]any:
		for _, member := range v {
			if hasOversizedNumber(member) {
				return true
			}
		}
	}
	return false
}

var english = message.NewPrinter(language.English)

func appendSchemaFaults(faults []routes.Fault, failure *jsonschema.ValidationError, mayQuoteValues bool) []routes.Fault {
	var pointer jsontext.Pointer
	for _, token := range failure.InstanceLocation {
		pointer = pointer.AppendToken(token)
	}
	addFaults := func(names []string, cause string) {
		for _, name := range names {
			faults = append(faults, routes.Fault{Field: formatFieldPath(pointer.AppendToken(name)), Cause: cause})
		}
	}
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			faults = appendSchemaFaults(faults, cause, mayQuoteValues)
		}
	case *kind.Required:
		addFaults(k.Missing, "is required")
	case *kind.AdditionalProperties:
		addFaults(k.Properties, "is not in the schema")
	case *kind.Type:
		faults = append(faults, routes.Fault{Field: formatFieldPath(pointer), Cause: fmt.Sprintf("must be of type %s, not %s", strings.Join(k.Want, " or "), k.Got)})
	default:
		cause := strings.TrimSpace("breaks the schema's rule " + strings.Join(k.KeywordPath(), "."))
		if mayQuoteValues {
			cause = k.LocalizedString(english)
		}
		faults = append(faults, routes.Fault{Field: formatFieldPath(pointer), Cause: cause})
	}
	return faults
}

// relocateSchema returns a copy of part for embedding in the OpenAPI document at location: local $refs are rebased, and
// $id and $schema are removed.
func relocateSchema(part any, location string) any {
	switch v := part.(type) {
	case stdjson.Number:
		n, _ := schemagen.ParseNumber(string(v))
		return n
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = relocateSchema(v[i], location)
		}
		return list
	case map[string]any:
		object := node{}
		for key, value := range v {
			switch text, isText := value.(string); {
			case isText && key == "$ref" && (text == "#" || strings.HasPrefix(text, "#/")):
				object[key] = location + text[1:]
			case !isText || key != "$id" && key != "$schema":
				object[key] = relocateSchema(value, location)
			}
		}
		return object
	}
	return part
}
