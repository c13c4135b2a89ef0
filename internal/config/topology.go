package config

import (
	"encoding/json/jsontext"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/catalog"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/pipeline"
)

// topology is a file in topologies/.
type topology struct {
	Start      string                         `json:"start"`
	Timeout    time.Duration                  `json:"timeout"`
	MaxPending int                            `json:"max_pending"`
	Spouts     pipeline.Pairs[jsontext.Value] `json:"spouts"`
	Bolts      pipeline.Pairs[jsontext.Value] `json:"bolts"`
}

type spout struct {
	Use    string         `json:"use"`
	Fields pipeline.Names `json:"fields"`
	With   jsontext.Value `json:"with"`
}

type bolt struct {
	Use         string               `json:"use"`
	From        pipeline.List[input] `json:"from"`
	Parallelism int                  `json:"parallelism"`
	Fields      pipeline.Names       `json:"fields"`
	With        jsontext.Value       `json:"with"`
}

type input struct {
	Stream   string         `json:"stream"`
	Grouping string         `json:"grouping"`
	Fields   pipeline.Names `json:"fields"`
}

// UnmarshalJSONFrom also takes a stream's name alone.
func (in *input) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type longForm input
	return decodeLongOrShortForm(d, (*longForm)(in), &in.Stream)
}

// ListYAMLFiles returns the paths of the .yaml and .yml files in dir, which need not exist. It skips hidden files, such
// as editors' temporary files.
func ListYAMLFiles(dir string) (paths []string, err error) {
	files, err := os.ReadDir(dir)
	for _, f := range files {
		if ext := strings.ToLower(filepath.Ext(f.Name())); (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(f.Name(), ".") {
			paths = append(paths, filepath.Join(dir, f.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return paths, err
}

func readTopology(app App, name string, file File) (pipeline.Spec, error) {
	spec := pipeline.Spec{Name: name, Origin: file.Path}
	var t topology
	doc, err := parseDocument(file.Path, []byte(file.Text))
	if err == nil {
		err = doc.decode("", doc.json, &t)
	}
	if err != nil {
		return spec, err
	}
	spec.StartOldest, err = parseStart(doc, "", t.Start)
	errs := []error{err}
	spec.Timeout, spec.MaxPending = t.Timeout, t.MaxPending
	for _, entry := range t.Spouts {
		s, err := readSpout(app, doc, entry)
		if err != nil {
			s.Name, s.Spout = entry.Name, pipeline.Feed(nil)
		}
		spec.Spouts, errs = append(spec.Spouts, s), append(errs, err)
	}
	for _, entry := range t.Bolts {
		b, err := readBolt(app, doc, entry)
		if err != nil { // a placeholder lets validation continue with the other bolts
			b.Name, b.Bolt = entry.Name, pipeline.Auto(nil)
		}
		spec.Bolts, errs = append(spec.Bolts, b), append(errs, err)
	}
	return spec, errors.Join(errs...)
}

// parseStart reports whether start, the key of that name in the mapping at pointer, is "oldest".
func parseStart(doc *document, pointer jsontext.Pointer, start string) (bool, error) {
	if start != "" && start != "end" && start != "oldest" {
		return false, doc.errorf(pointer+"/start", "start is oldest or end, not %q", start)
	}
	return start == "oldest", nil
}

func readSpout(app App, doc *document, entry pipeline.Pair[jsontext.Value]) (spec pipeline.SpoutSpec, err error) {
	pointer := jsontext.Pointer("/spouts").AppendToken(entry.Name)
	var s spout
	if err := doc.decode(pointer, entry.Value, &s); err != nil {
		return spec, err
	}
	spec = pipeline.SpoutSpec{Name: entry.Name, Use: s.Use, Fields: s.Fields, Origin: doc.formatOrigin(pointer)}
	spec.Spout, err = instantiateComponent(doc, pointer, "spout", app.spouts(), s.Use, s.With)
	return spec, err
}

func readBolt(app App, doc *document, entry pipeline.Pair[jsontext.Value]) (spec pipeline.BoltSpec, err error) {
	pointer := jsontext.Pointer("/bolts").AppendToken(entry.Name)
	var b bolt
	if err := doc.decode(pointer, entry.Value, &b); err != nil {
		return spec, err
	}
	spec = pipeline.BoltSpec{Name: entry.Name, Parallelism: b.Parallelism, Use: b.Use, Fields: b.Fields, Origin: doc.formatOrigin(pointer)}
	for _, in := range b.From {
		spec.From = append(spec.From, pipeline.Input{
			Stream:   pipeline.Schema{Name: in.Stream},
			Grouping: pipeline.Grouping{Kind: pipeline.GroupingKind(in.Grouping), Fields: in.Fields},
		})
	}
	spec.Bolt, err = instantiateComponent(doc, pointer, "bolt", app.bolts(), b.Use, b.With)
	return spec, err
}

// instantiateComponent copies the prototype known[name], applies its default tags, and decodes with into the copy.
func instantiateComponent[T any](doc *document, pointer jsontext.Pointer, kind string, known map[string]T, name string, with jsontext.Value) (T, error) {
	prototype, ok := known[name]
	if !ok {
		return prototype, doc.errorf(pointer, "there is no %s %q%s", kind, name, suggest.Among(name, slices.Collect(maps.Keys(known))))
	}
	defaults := reflect.Indirect(reflect.ValueOf(prototype))
	if defaults.Kind() != reflect.Struct {
		return prototype, doc.decode(pointer+"/with", with, &struct{}{})
	}
	instance := reflect.New(defaults.Type())
	instance.Elem().Set(defaults)
	// Clone maps and slices first, because decoding into them would modify the prototype's.
	for f, field := range instance.Elem().Fields() {
		if field.CanSet() {
			cloneInPlace(field)
		}
		if text, ok := f.Tag.Lookup("default"); ok && field.CanSet() && field.IsZero() {
			if err := decodeDefault(text, field.Addr().Interface()); err != nil {
				return prototype, doc.errorf(pointer, "%s %q has a bad default for %s: %w", kind, name, f.Name, err)
			}
		}
	}
	if user, ok := instance.Interface().(interface{ UseProxy(*url.URL) }); ok {
		user.UseProxy(doc.proxy)
	}
	if len(catalog.DescribeComponent(prototype).Properties) == 0 {
		return instance.Interface().(T), doc.decode(pointer+"/with", with, &struct{}{})
	}
	return instance.Interface().(T), doc.decode(pointer+"/with", with, instance.Interface())
}

func decodeDefault(text string, target any) error {
	doc, err := parseDocument("default tag", []byte(text))
	if err != nil {
		return err
	}
	return doc.decode("", doc.json, target)
}

func cloneInPlace(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Slice && v.Len() > 0:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
	case v.Kind() == reflect.Map && !v.IsNil():
		clone := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			clone.SetMapIndex(key, value)
		}
		v.Set(clone)
	}
}
