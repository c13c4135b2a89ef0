package catalog

import (
	"fmt"
	"strings"
)

// FormatReference returns the component reference, docs/components.md, in Markdown.
func FormatReference(sets []SetDescription) string {
	var page strings.Builder
	page.WriteString("# Component reference\n\nThis page is the output of `gateway components --format markdown`. [extending](extending.md) says how to add your own.\n")
	escapeCell := strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;").Replace
	for _, set := range sets {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSpace(set.Label+" "+set.Version))
		for _, c := range set.Components {
			fmt.Fprintf(&page, "\n### `%s` (%s)\n\n%s\n\n", c.Name, c.Kind, escapeCell(c.Description))
			for i, ports := range [][]Port{c.Inputs, c.Outputs} {
				for _, p := range ports {
					fmt.Fprintf(&page, "- %s%s: %s\n", []string{"Reads", "Emits"}[i], strings.TrimSuffix(" `"+p.Key+"`", " `default`"), escapeCell(p.Description))
				}
			}
			if len(c.Properties) > 0 {
				page.WriteString("\n| property | type | default | meaning |\n|---|---|---|---|\n")
			}
			for _, p := range Flatten("", c.Properties) {
				fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", p.Name, escapeCell(p.String()), escapeCell(p.DefaultText()), escapeCell(p.Description))
			}
		}
	}
	return page.String()
}

// Flatten lists properties, each followed by its members under dotted names.
func Flatten(prefix string, properties []Property) (all []Property) {
	for _, p := range properties {
		p.Name = prefix + p.Name
		inner := &p.Shape
		for inner.Element != nil {
			inner = inner.Element
		}
		all = append(append(all, p), Flatten(p.Name+".", inner.Members)...)
	}
	return all
}

// DefaultText returns the property's default, or "required" if the property must be set.
func (p Property) DefaultText() string {
	if p.Required {
		return "required"
	}
	return p.Default
}

func (s Shape) String() string {
	switch {
	case len(s.Choices) > 0:
		return strings.Join(s.Choices, ", ")
	case s.Element != nil:
		return s.Type + " of " + s.Element.String()
	}
	return s.Type
}
