// Package catalog describes the components that YAML may name, from their own structs.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Set is a group of components, keyed by the names that YAML uses. Each value is a prototype: every use gets a copy,
// and the prototype's fields are the defaults for `with`.
type Set struct {
	Name, Label, Version string
	Handlers             map[string]routes.Handler
	Spouts               map[string]pipeline.Spout
	Bolts                map[string]pipeline.Bolt
}

// SetDescription describes a [Set] and its components.
type SetDescription struct {
	Name       string      `json:"name"`
	Label      string      `json:"label"`
	Version    string      `json:"version"`
	Components []Component `json:"components"`
}

// SchemaName keeps the type's published name in api/admin.yaml.
func (SetDescription) SchemaName() string { return "Described" }

// Component describes a handler, a spout or a bolt.
type Component struct {
	Name        string     `json:"name"`
	Label       string     `json:"label"`
	Kind        string     `json:"kind" doc:"handler, spout or bolt."`
	Description string     `json:"description"`
	Inputs      []Port     `json:"inputs"`
	Outputs     []Port     `json:"outputs"`
	Properties  []Property `json:"properties"`
	Pure        bool       `json:"pure" doc:"It has no effect but its emissions."`
}

// Port is a stream that a component reads or emits.
type Port struct {
	Key         string `json:"key"`
	Description string `json:"description"`
}

// Property is a key under `with`.
type Property struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`
	Shape
	Default  string `json:"default,omitempty"`
	Required bool   `json:"required,omitzero"`
}

// Shape is the type of a property's value.
type Shape struct {
	Type    string     `json:"type" doc:"text, integer, number, boolean, duration, list, mapping, object or any."`
	Choices []string   `json:"choices,omitempty"`
	Element *Shape     `json:"of,omitempty" doc:"The values of a list or a mapping. One value may stand for a list of one."`
	Members []Property `json:"members,omitempty" doc:"The keys of an object."`
}

// SelfDescriber is a component that supplies its own description, instead of having it derived from struct tags.
type SelfDescriber interface{ Component() Component }

// Describe returns the description of each set. A component overrides any of the same kind and name in an earlier set.
func Describe(sets []Set) (described []SetDescription) {
	seen := map[[2]string]bool{}
	for _, s := range slices.Backward(sets) {
		all := slices.Concat(describeAll("handler", s.Handlers), describeAll("spout", s.Spouts), describeAll("bolt", s.Bolts))
		all = slices.DeleteFunc(all, func(c Component) (hidden bool) {
			hidden, seen[[2]string{c.Kind, c.Name}] = seen[[2]string{c.Kind, c.Name}], true
			return hidden
		})
		if len(described) > 0 && described[0].Name == s.Name { // merge consecutive sets with the same name
			described[0].Components = append(all, described[0].Components...)
		} else if len(all) > 0 {
			described = slices.Insert(described, 0, SetDescription{s.Name, cmp.Or(s.Label, FormatLabel(s.Name)), s.Version, all})
		}
	}
	return described
}

func describeAll[T any](kind string, components map[string]T) (all []Component) {
	for _, name := range slices.Sorted(maps.Keys(components)) {
		c := DescribeComponent(components[name])
		c.Name, c.Kind, c.Label = name, kind, cmp.Or(c.Label, FormatLabel(name))
		all = append(all, c)
	}
	return all
}

// DescribeComponent describes one component, apart from its name and kind.
func DescribeComponent(component any) (c Component) {
	if d, ok := component.(SelfDescriber); ok {
		return d.Component()
	}
	v := reflect.Indirect(reflect.ValueOf(component))
	if v.Kind() != reflect.Struct {
		return c
	}
	for f := range v.Type().Fields() {
		if tag := f.Tag; f.Type == reflect.TypeFor[pipeline.About]() {
			c = Component{Label: tag.Get("label"), Description: tag.Get("help"), Inputs: parsePorts(tag.Get("in")), Outputs: parsePorts(tag.Get("out")), Pure: tag.Get("pure") == "true"}
		}
	}
	c.Properties = describeProperties(v, maxDepth)
	return c
}

var namedPort = regexp.MustCompile(`^([\w-]+): (.*)`)

func parsePorts(tag string) (all []Port) {
	for part := range strings.SplitSeq(tag, ";") {
		if part = strings.TrimSpace(part); namedPort.MatchString(part) {
			match := namedPort.FindStringSubmatch(part)
			all = append(all, Port{match[1], match[2]})
		} else if part != "" {
			all = append(all, Port{"default", part})
		}
	}
	return all
}

// FormatLabel converts a name such as max_pending to a label such as "Max pending".
func FormatLabel(name string) string {
	words := []rune(strings.NewReplacer("_", " ", "-", " ").Replace(name))
	first := min(len(words), 1)
	return strings.ToUpper(string(words[:first])) + string(words[first:])
}

// maxDepth limits the nesting of a description, so that a recursive type terminates.
const maxDepth = 6

var oneOf = regexp.MustCompile(`\boneof=([^,]*)`)

func describeProperties(v reflect.Value, depth int) (all []Property) {
	for f, value := range v.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct {
			all = append(all, describeProperties(value, depth)...)
			continue
		} else if !f.IsExported() || name == "-" {
			continue
		}
		name, rules := cmp.Or(name, f.Name), f.Tag.Get("validate")
		p := Property{Name: name, Label: cmp.Or(f.Tag.Get("label"), FormatLabel(name)), Description: f.Tag.Get("help"), Shape: describeShape(f.Type, depth), Default: f.Tag.Get("default")}
		if !value.IsZero() {
			p.Default = fmt.Sprint(reflect.Indirect(value))
		}
		if match := oneOf.FindStringSubmatch(rules); match != nil {
			p.Choices = strings.Fields(match[1])
		}
		p.Required = p.Default == "" && strings.HasPrefix(rules, "required")
		all = append(all, p)
	}
	return all
}

func describeShape(t reflect.Type, depth int) Shape {
	v := reflect.Zero(t)
	switch kind := t.Kind(); {
	case depth == 0 || kind == reflect.Interface:
	case kind == reflect.Pointer:
		return describeShape(t.Elem(), depth)
	case t == reflect.TypeFor[time.Duration]():
		return Shape{Type: "duration"}
	case kind == reflect.String:
		return Shape{Type: "text"}
	case kind == reflect.Bool:
		return Shape{Type: "boolean"}
	case v.CanInt() || v.CanUint():
		return Shape{Type: "integer"}
	case v.CanFloat():
		return Shape{Type: "number"}
	case strings.HasPrefix(t.Name(), "Pairs["):
		return Shape{Type: "mapping", Element: new(describeShape(t.Elem().Field(1).Type, depth-1))}
	case kind == reflect.Map:
		return Shape{Type: "mapping", Element: new(describeShape(t.Elem(), depth-1))}
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return Shape{Type: "list", Element: new(describeShape(t.Elem(), depth-1))}
	case kind == reflect.Struct:
		return Shape{Type: "object", Members: describeProperties(v, depth-1)}
	}
	return Shape{Type: "any"}
}
