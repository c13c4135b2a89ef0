package httpserver

import (
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/httpserver/jsonscan"
	"example.com/headgate/internal/jsontype"
	"example.com/headgate/internal/problem"
	"example.com/headgate/routes"
)

func newDecodeOptions(zone *time.Location) json.Options {
	return json.JoinOptions(json.MatchCaseInsensitiveNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(func(value []byte, t *routes.Time) (err error) {
			if *t = (routes.Time{}); jsontext.Value(value).Kind() != 'n' {
				t.Time, err = routes.ParseTime(value, zone)
			}
			return err
		}),
		json.UnmarshalFunc(func(value []byte, n *stdjson.Number) error {
			if stdjson.Unmarshal(value, n) != nil {
				return errors.New("must be a number")
			}
			return nil
		}),
		json.UnmarshalFromFunc(func(d *jsontext.Decoder, target *any) error {
			if d.PeekKind() != '0' {
				return errors.ErrUnsupported // fall back to the default decoding
			}
			number, err := d.ReadValue()
			*target = stdjson.Number(number)
			return err
		}),
	)))
}

// decode unmarshals o into target, a pointer to the route's body type, and validates the result.
func (x *exchange) decode(o routes.Object, target any) error {
	options, rules := x.route.decodeOptions, x.route.validator
	var faults []routes.Fault
	if err := json.Unmarshal(o.JSON, target, options); err != nil {
		reflect.ValueOf(target).Elem().SetZero()
		if faults = decodeMembers(x.scanner.Members, target, options); len(faults) == 0 {
			faults = []routes.Fault{toDecodeFault(err)}
		}
	}
	undecoded := faults
	for _, fault := range rules.validate(target, o.JSON) {
		// Do not report rule violations for a member that already has a decoding fault.
		if !slices.ContainsFunc(undecoded, func(f routes.Fault) bool { return equalFieldNames(getTopLevelField(f), getTopLevelField(fault)) }) {
			faults = append(faults, fault)
		}
	}
	if len(faults) > 0 {
		return routes.Invalid(faults...)
	}
	return nil
}

// decodeMembers decodes each member separately to collect every fault, because json.Unmarshal stops at the first.
func decodeMembers(members []jsonscan.Member, target any, options json.Options) (faults []routes.Fault) {
	var singleMember []byte
	for _, m := range members {
		singleMember, _ = jsontext.AppendQuote(append(singleMember[:0], '{'), m.Name) // the scanner has checked the name
		singleMember = append(append(append(singleMember, ':'), m.Value...), '}')
		if err := json.Unmarshal(singleMember, target, options); err != nil {
			if fault := toDecodeFault(err); fault.Field != "" {
				faults = append(faults, fault)
			}
		}
		if len(faults) == problem.MaxFaults {
			break
		}
	}
	return faults
}

func getTopLevelField(f routes.Fault) string { return f.Field[:strings.IndexAny(f.Field+".", ".[")] }

var dropSeparators = strings.NewReplacer("_", "", "-", "")

// equalFieldNames compares two keys as the JSON decoder does, ignoring letter case, "_" and "-".
func equalFieldNames(a, b string) bool {
	return strings.EqualFold(dropSeparators.Replace(a), dropSeparators.Replace(b))
}

// toDecodeFault converts a json.Unmarshal error to a fault that does not mention Go types.
func toDecodeFault(err error) routes.Fault {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return routes.Fault{Field: formatFieldPath(syntax.JSONPointer), Cause: "is given twice, in different spellings"}
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return routes.Fault{Cause: err.Error()}
	}
	fault := routes.Fault{Field: formatFieldPath(semantic.JSONPointer)}
	expected := describeType(semantic.GoType)
	switch {
	case errors.Is(err, strconv.ErrRange):
		fault.Cause = fmt.Sprintf("%s is out of range", problem.Truncate(string(semantic.JSONValue)))
	case errors.Is(err, strconv.ErrSyntax) && semantic.JSONValue != nil:
		fault.Cause = fmt.Sprintf("must be %s, not %s", expected, semantic.JSONValue)
	case semantic.Err != nil:
		fault.Cause = semantic.Err.Error()
	default:
		fault.Cause = fmt.Sprintf("must be %s, not %s", expected, describeKind(semantic.JSONKind))
	}
	return fault
}

func describeType(t reflect.Type) string {
	return map[string]string{
		"string": "text", "boolean": "true or false", "integer": "a whole number", "number": "a number",
		"array": "a list", "object": "an object",
	}[jsontype.GetKind(t)]
}
