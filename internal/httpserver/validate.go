package httpserver

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/go-playground/validator/v10"
	"github.com/tidwall/gjson"

	"example.com/headgate/internal/jsontype"
	"example.com/headgate/internal/problem"
	"example.com/headgate/routes"
)

// validate returns a fault for each rule that *target violates. input is the JSON from which target was decoded.
func (r *bodyValidator) validate(target any, input []byte) []routes.Fault {
	var faults []routes.Fault
	if r.checksPresence {
		faults = r.appendMissingFields(nil, r.root, gjson.ParseBytes(input), "")
	}
	value := reflect.ValueOf(target)
	for value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	var err error
	switch value.Kind() {
	case reflect.Struct:
		err = r.validator.Struct(value.Addr().Interface())
	case reflect.Map:
		if jsontype.Indirect(r.root.Elem()).Kind() == reflect.Struct {
			err = r.validator.Var(value.Interface(), "dive")
		}
	}
	violations, _ := errors.AsType[validator.ValidationErrors](err)
	for _, e := range violations[:min(len(violations), problem.MaxFaults)] {
		path := strings.ReplaceAll(strings.TrimPrefix(e.Namespace(), r.root.Name()+"."), inlinedName+".", "")
		if !slices.ContainsFunc(faults, func(f routes.Fault) bool { return f.Field == path }) {
			faults = append(faults, routes.Fault{Field: path, Cause: describeViolation(e)})
		}
	}
	return faults
}

// appendMissingFields appends a fault for each required number or boolean field of t that input lacks.
func (r *bodyValidator) appendMissingFields(faults []routes.Fault, t reflect.Type, input gjson.Result, path string) []routes.Fault {
	if t = jsontype.Indirect(t); jsontype.IsCollection(t) && input.Type == gjson.JSON {
		input.ForEach(func(key, value gjson.Result) bool {
			faults = r.appendMissingFields(faults, t.Elem(), value, path+"["+key.String()+"]")
			return len(faults) < problem.MaxFaults
		})
	}
	for _, f := range r.structs[t] {
		switch kind := jsontype.GetKind(f.Type); {
		case f.Inline:
			faults = r.appendMissingFields(faults, f.Type, input, path)
		case needsPresence(f):
			if findMember(input, f.JSONName).Type == gjson.Null {
				faults = append(faults, routes.Fault{Field: strings.TrimPrefix(path+"."+f.JSONName, "."), Cause: "is required"})
			}
		case kind == "object" || kind == "array":
			// Like the validator, check the fields of an omitted struct unless the struct is optional.
			optional := f.Type.Kind() != reflect.Struct || slices.Contains(f.Rules, "omitempty")
			if value := findMember(input, f.JSONName); (value.Type != gjson.Null || !optional) && !slices.Contains(f.Rules, "-") {
				faults = r.appendMissingFields(faults, f.Type, value, path+"."+f.JSONName)
			}
		}
	}
	return faults
}

func findMember(object gjson.Result, name string) (found gjson.Result) {
	object.ForEach(func(key, value gjson.Result) bool {
		if equalFieldNames(key.Str, name) {
			found = value
		}
		return key.Str != name
	})
	return found
}

var boundPhrases = map[string]string{
	"min": "at least", "gte": "at least", "max": "at most", "lte": "at most", "gt": "more than", "lt": "less than", "len": "exactly",
}

// describeViolation returns the message for a violated rule, such as "must be at least 1".
func describeViolation(e validator.FieldError) string {
	bound, isBound := boundPhrases[e.Tag()]
	var kind string
	if e.Type() != nil { // nil for an empty "any"
		kind = jsontype.GetKind(e.Type())
	}
	switch {
	case strings.HasPrefix(e.Tag(), "required"):
		return "is required"
	case e.Tag() == "oneof":
		return "must be one of: " + e.Param()
	case isBound && kind == "string":
		return "must have " + bound + " " + e.Param() + " characters"
	case isBound && (kind == "array" || kind == "object"):
		return "must have " + bound + " " + e.Param() + " items"
	case isBound && e.Param() != "":
		return "must be " + bound + " " + e.Param()
	case e.Param() != "":
		return "must pass the rule " + e.Tag() + "=" + e.Param()
	}
	return "must pass the rule " + e.Tag()
}
