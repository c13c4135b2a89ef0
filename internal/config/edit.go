package config

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// ConvertToJSON returns the content of a YAML file as JSON, preserving the order of keys.
func ConvertToJSON(f File) (jsontext.Value, error) {
	doc, err := parseDocument(f.Path, []byte(f.Text))
	if err != nil {
		return nil, err
	}
	return doc.json, nil
}

// Edit returns text changed so that its content equals the JSON value model. It preserves the comments, blank lines and
// style of the keys that remain.
func Edit(text string, model jsontext.Value) (string, error) {
	normalized := strings.ReplaceAll(text, "\r\n", "\n") // the parser treats CRLF as a blank line
	root, err := parseYAML([]byte(normalized))
	if err != nil {
		return text, err
	}
	target, leadingComments := convertToNode(gjson.ParseBytes(model), 0), ""
	if root.IsZero() { // text is empty or has only comments
		root, leadingComments = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}, strings.TrimLeft(strings.TrimSpace(text)+"\n", "\n")
	} else if equalContent(root.Content[0], target) {
		return text, nil
	}
	expandedRoot := expandAliases(&root)
	// A change under an anchor also changes its aliases. If that gives the wrong content, retry with the aliases
	// expanded.
	for _, tree := range []*yaml.Node{&root, expandedRoot} {
		mergeNode(tree.Content[0], convertToNode(gjson.ParseBytes(model), 0)) // a fresh copy of target, because encoding removes tags
		var out bytes.Buffer
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		err = errors.Join(encoder.Encode(tree), encoder.Close())
		if parsesTo(out.String(), target) {
			edited := strings.ReplaceAll(out.String(), "!!merge <<", "<<")
			if spaced := restoreBlankLines(normalized, edited); parsesTo(spaced, target) { // a blank line may have landed inside a block scalar
				edited = spaced
			}
			if strings.Contains(text, "\r\n") {
				edited = strings.ReplaceAll(edited, "\n", "\r\n")
			}
			return leadingComments + edited, nil
		}
	}
	return text, errors.Join(errors.New("the change cannot be written as YAML"), err)
}

func parsesTo(text string, target *yaml.Node) bool {
	root, err := parseYAML([]byte(text))
	return err == nil && !root.IsZero() && equalContent(root.Content[0], target)
}

func equalContent(a, b *yaml.Node) bool {
	d := &document{lines: map[jsontext.Pointer]int{}}
	return bytes.Equal(d.appendNode(nil, a, ""), d.appendNode(nil, b, ""))
}

// convertToNode converts a JSON value to YAML. Mappings use block style down to a component's properties, and deeper
// mappings and all sequences use flow style.
func convertToNode(value gjson.Result, depth int) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value.Str}
	switch {
	case value.Type == gjson.String:
		if value.Str == "<<" || strings.ContainsFunc(value.Str, func(r rune) bool { return !unicode.IsPrint(r) }) {
			n.Style = yaml.DoubleQuotedStyle
		}
	case value.IsArray():
		n = &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	case value.IsObject():
		n = &yaml.Node{Kind: yaml.MappingNode, Style: map[bool]yaml.Style{true: yaml.FlowStyle}[depth > 3]}
	default:
		var parsed yaml.Node
		if yaml.Unmarshal([]byte(value.Raw), &parsed) == nil && len(parsed.Content) > 0 {
			n.Tag, n.Value = parsed.Content[0].Tag, value.Raw // the parser tells a number from a boolean or null
		}
	}
	if n.Kind != yaml.ScalarNode {
		for key, member := range value.ForEach {
			if n.Kind == yaml.MappingNode {
				n.Content = append(n.Content, convertToNode(key, depth+1))
			}
			n.Content = append(n.Content, convertToNode(member, depth+1))
		}
	}
	return n
}

// expandAliases returns a deep copy of n with aliases and merge keys expanded.
func expandAliases(n *yaml.Node) *yaml.Node {
	clone := *n
	if n.Kind == yaml.AliasNode {
		clone = *n.Alias
		clone.HeadComment, clone.LineComment, clone.FootComment = n.HeadComment, n.LineComment, n.FootComment
	}
	children := clone.Content
	if clone.Kind == yaml.MappingNode {
		children = nil
		for _, m := range listMembers(&clone) {
			children = append(children, m.key, m.value)
		}
	}
	clone.Anchor, clone.Content = "", nil
	for _, child := range children {
		clone.Content = append(clone.Content, expandAliases(child))
	}
	return &clone
}

// mergeNode changes n so that its content equals target's, and leaves the unchanged nodes intact.
func mergeNode(n, target *yaml.Node) {
	switch {
	case n.Kind != 0 && equalContent(n, target):
	case n.Kind == yaml.MappingNode && target.Kind == yaml.MappingNode:
		old := listMembers(n)
		n.Content = nil
		for _, m := range listMembers(target) {
			if i := slices.IndexFunc(old, func(o member) bool { return o.key.Value == m.key.Value }); i >= 0 {
				value := *old[i].value // copy the node, which a merge key may share
				mergeNode(&value, m.value)
				m = member{old[i].key, &value}
			}
			n.Content = append(n.Content, m.key, m.value)
		}
	case n.Kind == yaml.SequenceNode && target.Kind == yaml.SequenceNode:
		kept := min(len(n.Content), len(target.Content))
		for i := range kept {
			mergeNode(n.Content[i], target.Content[i])
		}
		n.Content = slices.Concat(n.Content[:kept], target.Content[kept:])
	default:
		n.Kind, n.Style, n.Tag, n.Value, n.Content, n.Alias = target.Kind, target.Style, target.Tag, target.Value, target.Content, nil
		if n.Kind == yaml.MappingNode && n.LineComment != "" {
			n.Style = yaml.FlowStyle // a block mapping cannot keep a line comment
		}
	}
}
