package httpserver

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/value"
	"example.com/headgate/routes"
)

// NewFieldLookup returns the lookup for the fields of route's items, or nil if route has no valid JSON Schema.
func NewFieldLookup(route *routes.Route) value.FieldLookup {
	source := handle.Pointer(route).JSONSchema
	if source == nil {
		return nil
	}
	schema, err := compileSchema(*source)
	if err != nil {
		return nil // CheckRoute reports it
	}
	return func(path string) (value.Presence, []string) { return lookUpField(schema.compiled, path) }
}

// lookUpField implements [value.FieldLookup]. The result is Forbidden only if no valid item can have the field.
func lookUpField(schema *jsonschema.Schema, path string) (presence value.Presence, candidates []string) {
	subschemas := appendSubschemas(nil, schema)
	first, _, _ := strings.Cut(path, ".")
	if slices.ContainsFunc(subschemas, func(part *jsonschema.Schema) bool { return describesUnlistedMember(part, first) }) {
		return value.Possible, nil
	}
	presence = value.Unlisted
	if isClosed(schema, nil) && !slices.ContainsFunc(subschemas, func(part *jsonschema.Schema) bool { return len(part.PatternProperties) > 0 }) {
		presence = value.Forbidden
	}
	var siblings []string
	isNested := false
	for _, part := range subschemas {
		for name, member := range listMembers(part, first) {
			switch {
			case strings.EqualFold(name, path):
				return value.Possible, nil
			case len(path) > len(name) && strings.EqualFold(name+".", path[:len(name)+1]):
				nestedPresence, nestedCandidates := lookUpField(member, path[len(name)+1:])
				isNested, presence = true, min(presence, nestedPresence)
				for _, candidate := range nestedCandidates {
					candidates = append(candidates, name+"."+candidate)
				}
			default:
				siblings = append(siblings, name+path[len(first):])
			}
		}
	}
	switch {
	case isNested:
		return presence, candidates
	case len(siblings) == 0 && presence == value.Unlisted:
		return value.Possible, nil
	}
	return presence, siblings
}

// listMembers returns the schema of each member that schema names. If step is a list index, it is one of the members.
func listMembers(schema *jsonschema.Schema, step string) map[string]*jsonschema.Schema {
	members := map[string]*jsonschema.Schema{}
	for _, name := range schema.Required {
		members[name] = new(jsonschema.Schema)
	}
	maps.Copy(members, schema.Properties)
	if _, err := strconv.Atoi(step); err == nil {
		members[step] = new(jsonschema.Schema)
		if element, ok := schema.Items.(*jsonschema.Schema); ok {
			members[step] = element
		} else if schema.Items2020 != nil && len(schema.PrefixItems) == 0 {
			members[step] = schema.Items2020
		}
	}
	return members
}

// describesUnlistedMember reports whether schema may describe a member called name other than under "properties".
func describesUnlistedMember(schema *jsonschema.Schema, name string) bool {
	for pattern := range schema.PatternProperties {
		if pattern.MatchString(name) {
			return true
		}
	}
	additional, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return schema.DynamicRef != nil || schema.RecursiveRef != nil || additional != nil && additional.Bool == nil ||
		schema.UnevaluatedProperties != nil && schema.UnevaluatedProperties.Bool == nil
}

// isClosed reports whether schema rejects every member that neither it nor a subschema lists. ancestors ends the recursion
// at a circular reference.
func isClosed(schema *jsonschema.Schema, ancestors []*jsonschema.Schema) bool {
	if schema == nil || slices.Contains(ancestors, schema) {
		return false
	}
	isClosedPart := func(part *jsonschema.Schema) bool { return isClosed(part, append(ancestors, schema)) }
	areAllClosed := func(alternatives []*jsonschema.Schema) bool {
		return len(alternatives) > 0 && !slices.ContainsFunc(alternatives, func(part *jsonschema.Schema) bool { return !isClosedPart(part) })
	}
	// A subschema that allows any member evaluates all of them, which leaves none for unevaluatedProperties to reject.
	rejectsUnevaluated := isBoolSchema(schema.UnevaluatedProperties, false) && !slices.ContainsFunc(appendSubschemas(nil, schema), func(part *jsonschema.Schema) bool {
		return part.AdditionalProperties != nil && part.AdditionalProperties != false || isBoolSchema(part.UnevaluatedProperties, true)
	})
	return schema.AdditionalProperties == false || rejectsUnevaluated || isClosedPart(schema.Ref) ||
		slices.ContainsFunc(schema.AllOf, isClosedPart) || areAllClosed(schema.AnyOf) || areAllClosed(schema.OneOf)
}

func isBoolSchema(schema *jsonschema.Schema, expected bool) bool {
	return schema != nil && schema.Bool != nil && *schema.Bool == expected
}

// appendSubschemas appends schema, and each subschema that may apply to the same value, to subschemas.
func appendSubschemas(subschemas []*jsonschema.Schema, schema *jsonschema.Schema) []*jsonschema.Schema {
	if schema == nil || slices.Contains(subschemas, schema) {
		return subschemas
	}
	subschemas = append(subschemas, schema)
	children := slices.Concat([]*jsonschema.Schema{schema.Ref, schema.If, schema.Then, schema.Else}, schema.AllOf, schema.AnyOf, schema.OneOf)
	for _, dependency := range schema.Dependencies {
		child, _ := dependency.(*jsonschema.Schema)
		children = append(children, child)
	}
	for _, child := range slices.AppendSeq(children, maps.Values(schema.DependentSchemas)) {
		subschemas = appendSubschemas(subschemas, child)
	}
	return subschemas
}
