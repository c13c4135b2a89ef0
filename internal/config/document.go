package config

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
)

// maxDocumentBytes bounds a file once its aliases are expanded.
const maxDocumentBytes = 8 << 20

// document is a YAML file converted to JSON, so that json tags alone define how a component's properties are decoded.
type document struct {
	path  string
	json  []byte
	lines map[jsontext.Pointer]int
	// externalInputs has the content of each file that the document references, for its fingerprint.
	externalInputs []string
	proxy          *url.URL // passed to components that implement UseProxy
}

func readDocument(path string) (*document, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, text)
}

func parseDocument(path string, text []byte) (*document, error) {
	root, err := parseYAML(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d := &document{path: path, json: []byte("null"), lines: map[jsontext.Pointer]int{"": 1}}
	if len(root.Content) > 0 {
		d.json = d.appendNode(nil, root.Content[0], "")
	}
	if len(d.json) > maxDocumentBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", path, maxDocumentBytes>>20)
	}
	return d, nil
}

// parseYAML returns the only non-empty document in text, or a zero node if there is none.
func parseYAML(text []byte) (root yaml.Node, err error) {
	lines := splitLines(text)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return root, lines.explainSyntaxError(err)
		} else if err := lines.checkNode(&next); err != nil {
			return root, err
		}
		// Decoding finds repeated keys, and aliases that contain themselves or expand without bound.
		var value any
		switch err := next.Decode(&value); {
		case err != nil:
			return root, describeYAMLError(err)
		case value == nil:
		case !root.IsZero():
			return root, fmt.Errorf("line %d: a second document starts here; remove the --- or split the file", next.Line)
		default:
			root = next
		}
	}
}

func (d *document) appendNode(dst []byte, n *yaml.Node, pointer jsontext.Pointer) []byte {
	if len(dst) > maxDocumentBytes {
		return dst
	}
	switch n.Kind {
	case yaml.AliasNode:
		return d.appendNode(dst, n.Alias, pointer)
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for i, element := range n.Content {
			pointer := pointer.AppendToken(strconv.Itoa(i))
			d.lines[pointer] = element.Line
			dst = d.appendNode(appendComma(dst, i), element, pointer)
		}
		return append(dst, ']')
	case yaml.MappingNode:
		dst = append(dst, '{')
		for i, m := range listMembers(n) {
			pointer := pointer.AppendToken(m.key.Value)
			d.lines[pointer] = m.key.Line
			dst, _ = jsontext.AppendQuote(appendComma(dst, i), m.key.Value) // YAML is valid UTF-8
			dst = d.appendNode(append(dst, ':'), m.value, pointer)
		}
		return append(dst, '}')
	}
	return appendScalar(dst, n)
}

func appendScalar(dst []byte, n *yaml.Node) []byte {
	var boolValue bool
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return append(dst, "null"...)
	case tag == "!!bool" && n.Decode(&boolValue) == nil:
		return strconv.AppendBool(dst, boolValue)
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(n.Value).IsValid():
		return append(dst, n.Value...)
	}
	dst, _ = jsontext.AppendQuote(dst, n.Value)
	return dst
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

type member struct{ key, value *yaml.Node }

// listMembers lists a mapping's own members, and then those that it merges in with "<<" and does not override.
func listMembers(n *yaml.Node) []member {
	var result, merged []member
	switch n.Kind {
	case yaml.AliasNode:
		return listMembers(n.Alias)
	case yaml.SequenceNode:
		for _, element := range n.Content {
			merged = append(merged, listMembers(element)...)
		}
	default:
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				merged = listMembers(pair[1])
			} else {
				result = append(result, member{pair[0], pair[1]})
			}
		}
	}
	for _, m := range merged {
		if !slices.ContainsFunc(result, func(o member) bool { return o.key.Value == m.key.Value }) {
			result = append(result, m)
		}
	}
	return result
}

// readReferencedFile reads a file that the document names, relative to itself.
func (d *document) readReferencedFile(path expandedString) ([]byte, error) {
	content, err := os.ReadFile(resolvePath(filepath.Dir(d.path), string(path)))
	d.externalInputs = append(d.externalInputs, string(content))
	return content, err
}

func (d *document) computeFingerprint() Fingerprint {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", d.json, slices.Sorted(slices.Values(d.externalInputs))))
}

// formatOrigin returns "file:line" for the value at pointer, or for its nearest ancestor that is in the file.
func (d *document) formatOrigin(pointer jsontext.Pointer) string {
	for d.lines[pointer] == 0 {
		pointer = pointer.Parent()
	}
	return fmt.Sprintf("%s:%d", d.path, d.lines[pointer])
}

func (d *document) errorf(pointer jsontext.Pointer, format string, args ...any) error {
	return fmt.Errorf("%s: %w", d.formatOrigin(pointer), fmt.Errorf(format, args...))
}

// decode unmarshals entry, the value at pointer, into target. An unknown key is an error.
func (d *document) decode(pointer jsontext.Pointer, entry jsontext.Value, target any) error {
	if len(entry) == 0 || entry.Kind() == 'n' {
		return nil
	}
	err := json.Unmarshal(entry, target, json.RejectUnknownMembers(true), d.newScalarOptions())
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	pointer += semanticErr.JSONPointer
	key := cmp.Or(pointer.LastToken(), "the file")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		var keys []string
		for _, f := range value.FieldsOf(semanticErr.GoType) {
			keys = append(keys, f.Name)
		}
		return d.errorf(pointer, "unknown key %q%s", key, cmp.Or(suggest.Among(key, keys), "; it takes none"))
	case semanticErr.Err != nil && !errors.Is(err, strconv.ErrSyntax):
		return d.errorf(pointer, "%s: %w", key, semanticErr.Err)
	}
	return d.errorf(pointer, "%s must be %s", key, describeType(semanticErr.GoType))
}

// Decode reads the YAML file at path into target, with the scalar syntax and error format of headgate.yaml.
func Decode(path string, target any) error {
	doc, err := readDocument(path)
	if err != nil {
		return err
	}
	return doc.decode("", doc.json, target)
}

// resolvePath returns path resolved against dir, unless it is empty or absolute.
func resolvePath(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
