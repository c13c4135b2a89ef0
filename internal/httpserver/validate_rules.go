package httpserver

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-playground/validator/v10"

	"example.com/headgate/internal/jsontype"
	"example.com/headgate/routes"
)

// inlinedName is the placeholder, in the validator's field paths, for an inlined struct, which has no name in JSON.
const inlinedName = "\x00"

// bodyValidator checks decoded bodies of one type against its validate tags. It differs from the validator library in
// two ways: "required" accepts an explicit 0 or false, and structs in a slice or map are checked without "dive".
type bodyValidator struct {
	root           reflect.Type
	validator      *validator.Validate
	structs        map[reflect.Type][]jsontype.Field
	checksPresence bool // some field's "required" is checked against the JSON input
}

// newBodyValidator checks t and its tags, so that an invalid rule is an error at startup and not a panic during a
// request.
func newBodyValidator(t reflect.Type) (*bodyValidator, error) {
	r := &bodyValidator{root: jsontype.Indirect(t), validator: validator.New(validator.WithRequiredStructEnabled()), structs: map[reflect.Type][]jsontype.Field{}}
	r.validator.RegisterCustomTypeFunc(func(v reflect.Value) any { return v.Interface().(routes.Time).Time }, routes.Time{})
	r.validator.RegisterTagNameFunc(func(sf reflect.StructField) string {
		if f := jsontype.ParseField(sf); !f.Inline {
			return f.JSONName
		}
		return inlinedName
	})
	if kind := jsontype.GetKind(t); kind != "object" && kind != "" {
		return nil, fmt.Errorf("the body type %s is not a struct or a map; a handler is called for each object of an array", t)
	}
	return r, r.registerRules(t)
}

// registerRules checks and registers the normalized rules of t and of every type that it contains.
func (r *bodyValidator) registerRules(t reflect.Type) error {
	t = jsontype.Indirect(t)
	switch _, seen := r.structs[t]; {
	case seen, jsontype.HasCustomDecoder(t), t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return nil
	case jsontype.GetKind(t) == "", t == reflect.TypeFor[time.Duration]():
		return fmt.Errorf("JSON cannot be decoded into %s", t)
	case jsontype.IsCollection(t):
		r.structs[t] = nil // a collection type may be recursive
		return r.registerRules(t.Elem())
	case t.Kind() != reflect.Struct:
		return nil
	}
	if err := json.Unmarshal([]byte("{}"), reflect.New(t).Interface()); err != nil {
		return err
	}
	r.structs[t] = jsontype.ListFields(t)
	normalized := map[string]string{}
	for _, f := range r.structs[t] {
		normalized[f.Name] = strings.Join(r.normalizeRules(f), ",")
	}
	r.validator.RegisterStructValidationMapRules(normalized, reflect.New(t).Elem().Interface())
	var errs []error
	for _, f := range r.structs[t] {
		if err := errors.Join(r.registerRules(f.Type), r.checkRuleSyntax(t, f)); err != nil {
			errs = append(errs, fmt.Errorf("field %s of %s: %w", f.Name, t, err))
		}
	}
	return errors.Join(errs...)
}

// normalizeRules returns f's rules for the validator library: without "required" if needsPresence(f), and with "dive"
// added for a collection of structs.
func (r *bodyValidator) normalizeRules(f jsontype.Field) []string {
	list := slices.Clone(f.Rules)
	if needsPresence(f) {
		r.checksPresence = true
		return slices.DeleteFunc(list, func(rule string) bool { return rule == "required" })
	}
	if len(list) != len(f.GetOwnRules()) || slices.Contains(list, "-") {
		return list
	}
	withDive := list
	for t := jsontype.Indirect(f.Type); jsontype.IsCollection(t) && len(withDive) < len(list)+8; { // a collection type may be recursive
		withDive = append(withDive, "dive")
		if t = jsontype.Indirect(t.Elem()); t.Kind() == reflect.Struct {
			return withDive
		}
	}
	return list
}

// needsPresence reports whether f is a required number or boolean, whose zero value is valid if it is sent explicitly.
func needsPresence(f jsontype.Field) bool {
	return f.IsRequired() && f.Type.Kind() >= reflect.Bool && f.Type.Kind() <= reflect.Float64
}

// checkRuleSyntax runs each of f's rules separately on a zero value, because the validator detects an invalid rule only
// by panicking when it evaluates that rule.
func (r *bodyValidator) checkRuleSyntax(parent reflect.Type, f jsontype.Field) (err error) {
	var rule string
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("validate rule %q: %v", rule, cause)
		}
	}()
	t, collection := jsontype.Indirect(f.Type), reflect.Type(nil)
	for _, rule = range f.Rules {
		switch rule {
		case "-", "required", "omitempty", "omitnil", "omitzero", "structonly", "nostructlevel":
		case "dive":
			collection, t = t, jsontype.Indirect(t.Elem())
		case "keys":
			t = collection.Key()
		case "endkeys":
			t = jsontype.Indirect(collection.Elem())
		default:
			if t.Kind() == reflect.Interface && !strings.HasPrefix(rule, "required_") && !strings.HasPrefix(rule, "excluded_") {
				return fmt.Errorf("validate rule %q needs a field of a known type", rule)
			}
			_ = r.validator.VarWithValue(reflect.Zero(t).Interface(), reflect.Zero(parent).Interface(), rule)
		}
	}
	return nil
}
