package catalog

import (
	"maps"
	"slices"

	"example.com/headgate/internal/schemagen"
)

var (
	stringType     = schemagen.Type{Kind: "string"}
	stringListType = schemagen.Type{Kind: "array", Element: &stringType}
	durationType   = schemagen.Type{Keywords: schemagen.Node{"type": []string{"string", "integer"}, "examples": []string{"30s", "5m", "24h", "7d"}}}
)

// GenerateTopologySchema returns the JSON Schema of topology files, for editors.
func GenerateTopologySchema(sets []SetDescription) map[string]any {
	subscription := newObjectType(
		schemagen.Property{Name: "stream", Type: stringType, Required: true},
		schemagen.Property{Name: "fields", Type: stringListType},
		schemagen.Property{Name: "grouping", Type: newEnumType("shuffle", "fields", "partial_key", "all", "global", "direct", "none", "local_or_shuffle")},
	)
	input := schemagen.Type{Keywords: schemagen.Node{"anyOf": []schemagen.Node{schemagen.YAML.Generate(stringType), schemagen.YAML.Generate(subscription)}}}
	schema := schemagen.YAML.Generate(newObjectType(
		schemagen.Property{Name: "start", Type: newEnumType("oldest", "end")},
		schemagen.Property{Name: "timeout", Type: durationType},
		schemagen.Property{Name: "max_pending", Type: schemagen.Type{Kind: "integer"}},
		schemagen.Property{Name: "spouts", Type: newComponentMapType(sets, "spout")},
		schemagen.Property{Name: "bolts", Required: true, Type: newComponentMapType(sets, "bolt",
			schemagen.Property{Name: "from", Type: schemagen.Type{Kind: "array", Element: &input}, Required: true},
			schemagen.Property{Name: "parallelism", Type: schemagen.Type{Kind: "integer", Keywords: schemagen.Node{"minimum": 1}}},
		)},
	))
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Headgate topology"
	return schema
}

// newComponentMapType describes the mapping under "spouts" or "bolts", in which each entry's "use" selects the schema of
// its "with". extraKeys are the keys that only components of this kind have.
func newComponentMapType(sets []SetDescription, kind string, extraKeys ...schemagen.Property) schemagen.Type {
	var names []string
	var cases []schemagen.Node
	for _, set := range sets {
		for _, c := range set.Components {
			if c.Kind != kind {
				continue
			}
			with := schemagen.YAML.Generate(Shape{Type: "object", Members: c.Properties}.toSchemaType())
			then := schemagen.Node{"properties": schemagen.Node{"with": with}}
			if slices.ContainsFunc(c.Properties, func(p Property) bool { return p.Required }) {
				then["required"] = []string{"with"}
			}
			names = append(names, c.Name)
			cases = append(cases, schemagen.Node{"if": schemagen.Node{"properties": schemagen.Node{"use": schemagen.Node{"const": c.Name}}}, "then": then})
		}
	}
	entry := newObjectType(append([]schemagen.Property{
		{Name: "use", Type: newEnumType(names...), Required: true}, {Name: "fields", Type: stringListType}, {Name: "with"},
	}, extraKeys...)...)
	entry.Keywords = schemagen.Node{"allOf": cases}
	return schemagen.Type{Kind: "object", Element: &entry}
}

func newObjectType(properties ...schemagen.Property) schemagen.Type {
	return schemagen.Type{Kind: "object", Properties: properties}
}

func newEnumType(values ...string) schemagen.Type {
	return schemagen.Type{Keywords: schemagen.Node{"enum": values}}
}

func (s Shape) toSchemaType() schemagen.Type {
	switch s.Type {
	case "any":
		return schemagen.Type{}
	case "text":
		if len(s.Choices) > 0 {
			return newEnumType(s.Choices...)
		}
		return stringType
	case "duration":
		return durationType
	case "list":
		return schemagen.Type{Kind: "array", Element: new(s.Element.toSchemaType())}
	case "mapping":
		return schemagen.Type{Kind: "object", Element: new(s.Element.toSchemaType())}
	case "object":
		var properties []schemagen.Property
		for _, p := range s.Members {
			member, keywords := p.toSchemaType(), schemagen.Node{"title": p.Label, "description": p.Description}
			maps.Copy(keywords, member.Keywords)
			member.Keywords = keywords
			properties = append(properties, schemagen.Property{Name: p.Name, Type: member, Required: p.Required})
		}
		return newObjectType(properties...)
	}
	return schemagen.Type{Kind: s.Type}
}
