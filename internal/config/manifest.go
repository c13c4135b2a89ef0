package config

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/resource"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/pipeline"
)

// manifest declares external programs as components, in the format of StreamFlow's framework.yml. Keys of that format
// that Headgate does not use, such as icon, are ignored.
type manifest struct {
	Name        string              `json:"name"`
	Label       string              `json:"label"`
	Version     string              `json:"version"`
	Components  []manifestComponent `json:"components"`
	UnknownKeys jsontext.Value      `json:",embed"`
}

type manifestComponent struct {
	Name        string             `json:"name"`
	Label       string             `json:"label"`
	Type        string             `json:"type"`
	Description string             `json:"description"`
	Command     []string           `json:"command"`
	Properties  []manifestProperty `json:"properties"`
	Inputs      []manifestPort     `json:"inputs"`
	Outputs     []manifestPort     `json:"outputs"`
	UnknownKeys jsontext.Value     `json:",embed"`
}

type manifestProperty struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`
	Type        string `json:"type"`
	Required    bool   `json:"required"`
	Default     string `json:"defaultValue"`
	Options     struct {
		Choices     []string       `json:"listItems"`
		UnknownKeys jsontext.Value `json:",embed"`
	} `json:"options"`
	UnknownKeys jsontext.Value `json:",embed"`
}

type manifestPort struct {
	catalog.Port
	Fields pipeline.Names `json:"fields"`
}

// addManifest adds a manifest's set to the app, and its commands to the programs.
func (c *Config) addManifest(from *document, pointer jsontext.Pointer, path expandedString) error {
	text, err := from.readReferencedFile(path)
	if err != nil {
		return from.errorf(pointer, "%w", err)
	}
	var m manifest
	doc, err := parseDocument(resolvePath(filepath.Dir(from.path), string(path)), text)
	if err == nil {
		err = doc.decode("", doc.json, &m)
	}
	if err != nil {
		return err
	}
	set := catalog.Set{Name: cmp.Or(m.Name, string(path)), Label: m.Label, Version: m.Version, Bolts: map[string]pipeline.Bolt{}, Spouts: map[string]pipeline.Spout{}}
	var errs []error
	for i, l := range m.Components {
		p := manifestInstance{manifestComponent: l, program: set.Name + "/" + l.Name}
		var err error
		switch _, defaultsErr := p.resolveProperties(nil); {
		case l.Name == "" || len(l.Command) == 0:
			err = errors.New("name and command are required; replace mainClass with a command such as [python3, bolt.py]")
		case defaultsErr != nil:
			err = defaultsErr
		case (l.Type == "storm-bolt" || l.Type == "bolt") && cmp.Or(set.Bolts[l.Name], c.appWithManifests.bolts()[l.Name]) == nil:
			set.Bolts[l.Name] = &manifestBolt{p}
		case (l.Type == "storm-spout" || l.Type == "spout") && cmp.Or(set.Spouts[l.Name], c.appWithManifests.spouts()[l.Name]) == nil:
			set.Spouts[l.Name] = &manifestSpout{p}
		default:
			err = errors.New("type must be storm-bolt or storm-spout, and the name must be unique")
		}
		if err != nil {
			errs = append(errs, doc.errorf(jsontext.Pointer("/components/"+strconv.Itoa(i)), "component %q: %w", l.Name, err))
		}
		c.Resources = append(c.Resources, engine.NamedResource{Name: p.program, Value: resource.Program{Command: l.Command, Dir: filepath.Dir(doc.path)}})
	}
	c.appWithManifests.Sets = append(slices.Clip(c.appWithManifests.Sets), set)
	return errors.Join(errs...)
}

// manifestInstance is one use of a manifest's component in a topology, with the properties given under `with`.
type manifestInstance struct {
	manifestComponent
	program  string
	provided map[string]string
}

// Component implements [catalog.SelfDescriber].
func (l *manifestInstance) Component() catalog.Component {
	c := catalog.Component{Label: l.Label, Description: l.Description}
	for _, p := range l.Inputs {
		c.Inputs = append(c.Inputs, p.Port)
	}
	for _, p := range l.Outputs {
		c.Outputs = append(c.Outputs, p.Port)
	}
	for _, p := range l.Properties {
		c.Properties = append(c.Properties, catalog.Property{
			Name: p.Name, Label: cmp.Or(p.Label, catalog.FormatLabel(p.Name)), Description: p.Description, Default: p.Default,
			Required: p.Required && p.Default == "", Type: p.getType(), Choices: p.Options.Choices,
		})
	}
	return c
}

// getType returns the property's catalog type. StreamFlow's other form field types, such as textarea and url, are
// "text".
func (p manifestProperty) getType() string {
	return cmp.Or(map[string]string{"integer": "integer", "number": "number", "float": "number", "boolean": "boolean"}[p.Type], "text")
}

// UnmarshalJSONFrom reads `with`.
func (l *manifestInstance) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	err := json.UnmarshalDecode(d, &l.provided)
	var names []string
	for _, p := range l.Properties {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(l.provided)) {
		if !slices.Contains(names, name) {
			err = errors.Join(err, fmt.Errorf("unknown key %q%s", name, suggest.Among(name, names)))
		}
	}
	return err
}

// resolveProperties converts each property's provided value, or else its default, to the property's type. A property
// with neither is nil. If provided is nil, only the defaults are checked.
func (l *manifestInstance) resolveProperties(provided map[string]string) (values map[string]any, err error) {
	values = map[string]any{}
	for _, p := range l.Properties {
		text, set := provided[p.Name]
		if !set {
			text = p.Default
		}
		var valueErr error
		switch values[p.Name] = text; {
		case text == "" && p.Required && provided != nil:
			valueErr = errors.New("a value is required")
		case text == "" && (!set || p.getType() != "text"):
			values[p.Name] = nil
		case len(p.Options.Choices) > 0 && !slices.Contains(p.Options.Choices, text):
			valueErr = fmt.Errorf("invalid value %q%s", text, suggest.Among(text, p.Options.Choices))
		case p.getType() == "integer":
			values[p.Name], valueErr = parseAs[int64](text, "a whole number")
		case p.getType() == "number":
			values[p.Name], valueErr = parseAs[float64](text, "a number")
		case p.getType() == "boolean":
			values[p.Name], valueErr = parseAs[bool](text, "true or false")
		}
		if valueErr != nil {
			err = errors.Join(err, fmt.Errorf("property %q: %w", p.Name, valueErr))
		}
	}
	return values, err
}

func parseAs[T any](text, kind string) (value T, err error) {
	if json.Unmarshal([]byte(text), &value) != nil {
		err = fmt.Errorf("%q is not %s", text, kind)
	}
	return value, err
}

func (l *manifestInstance) newShell() (bolts.Shell, error) {
	s := bolts.Shell{Program: l.program}
	for _, p := range l.Outputs {
		s.Streams = append(s.Streams, pipeline.Pair[pipeline.Names]{Name: cmp.Or(p.Key, "default"), Value: p.Fields})
	}
	provided := map[string]string{}
	maps.Copy(provided, l.provided)
	var err error
	s.Conf, err = l.resolveProperties(provided)
	return s, err
}

type manifestBolt struct{ manifestInstance }

func (l *manifestBolt) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	s, err := l.newShell()
	if err != nil {
		return nil, err
	}
	return s.Declare(d)
}

type manifestSpout struct{ manifestInstance }

func (l *manifestSpout) Declare(d *pipeline.Declaration) (pipeline.Feed, error) {
	s, err := l.newShell()
	if err != nil {
		return nil, err
	}
	return bolts.ShellSpout{Program: s.Program, Streams: s.Streams, Conf: s.Conf}.Declare(d)
}
