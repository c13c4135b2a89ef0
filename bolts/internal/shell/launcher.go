package shell

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/multilang"
	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// defaultStream is Storm's name for a component's own stream.
const defaultStream = "default"

// inheritedVariables are the only environment variables that a program inherits, since any other may be a secret.
var inheritedVariables = []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "SYSTEMROOT"}

// component is the part of [pipeline.Task] and [pipeline.Feeder] that starting a program needs.
type component interface {
	ID() int
	Bolt() string
	Topology() string
	Timeout() time.Duration
	Logger() *slog.Logger
	Components() map[int]string
	Output(stream string) (pipeline.Schema, bool)
}

// launcher starts the program of one component.
type launcher struct {
	resource.Program
	name       string
	proxy      *url.URL
	inputs     []pipeline.Schema
	properties map[string]any
}

// declareProgram finds a component's program, and declares its streams.
func declareProgram(d *pipeline.Declaration, name string, streams pipeline.Pairs[pipeline.Names], conf map[string]any) (*launcher, error) {
	d.Output()
	for _, s := range streams {
		schema := pipeline.Schema{Name: fromStormStream(s.Name)}
		for _, field := range s.Value {
			schema.Fields = append(schema.Fields, pipeline.Field{Name: field})
		}
		d.Emits(schema)
	}
	program, err := pipeline.Resource[resource.Program](d, name)
	return &launcher{Program: program, name: name, proxy: d.Proxy(), properties: conf, inputs: d.Inputs}, err
}

func (l *launcher) start(ctx context.Context, c component) (*multilang.Child, error) {
	conf := map[string]any{"topology.name": c.Topology(), "topology.message.timeout.secs": int(c.Timeout().Seconds())}
	conf["http.proxy.host"], conf["http.proxy.port"] = nil, -1
	if u := l.proxy; u != nil {
		port, _ := strconv.Atoi(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443", "socks5": "1080"}[u.Scheme])) // url.Parse has checked the port
		conf["http.proxy.host"], conf["http.proxy.port"] = u.Hostname(), port
	}
	maps.Copy(conf, l.Conf)
	maps.Copy(conf, l.properties)
	tasks := map[string]string{strconv.Itoa(c.ID()): c.Bolt()}
	for id, bolt := range c.Components() {
		tasks[strconv.Itoa(id)] = bolt
	}
	sources := map[string]map[string][]string{}
	for _, input := range l.inputs {
		source, stream := toStormNames(input.Name)
		if sources[source] == nil {
			sources[source] = map[string][]string{}
		}
		sources[source][stream] = getFieldNames(input)
	}
	secrets := l.Secrets
	if u := l.proxy; u != nil && u.User.String() != "" {
		secrets = append(slices.Clone(secrets), u.User.String())
	}
	return multilang.Start(ctx, multilang.Options{
		Command: l.Command, Dir: l.Dir, Env: l.buildEnvironment(), Secrets: secrets, Conf: conf, Timeout: c.Timeout(),
		Context: map[string]any{"taskid": c.ID(), "componentid": c.Bolt(), "task->component": tasks, "source->stream->fields": sources},
		Logger:  c.Logger().With("program", l.name),
	})
}

// buildEnvironment returns the program's environment variables. If a name occurs twice, the later value wins.
func (l *launcher) buildEnvironment() (env []string) {
	for _, name := range inheritedVariables {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	if u := l.proxy; u != nil {
		env = append(env, "http_proxy="+u.String(), "https_proxy="+u.String())
	}
	for name, value := range l.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// encodeEmission converts the positional values of m to a JSON object, using the field names of m's stream.
func encodeEmission(c component, m *multilang.Message) (stream string, value jsontext.Value, err error) {
	stream = fromStormStream(m.Stream)
	schema, declared := c.Output(stream)
	if !declared {
		return "", nil, fmt.Errorf("emitted on stream %.80q, which is not under `streams:`", stream)
	} else if len(m.Tuple) != len(schema.Fields) {
		return "", nil, fmt.Errorf("emitted %d values on stream %q, whose fields are %v; name them with `fields:` or `streams:`",
			len(m.Tuple), cmp.Or(stream, defaultStream), getFieldNames(schema))
	}
	value = append(value, '{')
	for i, field := range schema.Fields {
		if i > 0 {
			value = append(value, ',')
		}
		value, _ = jsontext.AppendQuote(value, field.Name) // invalid UTF-8 is replaced
		value = append(append(value, ':'), m.Tuple[i]...)
	}
	return stream, append(value, '}'), nil
}

// fromStormStream converts a Storm stream name to Headgate's, in which the default stream is "".
func fromStormStream(name string) string {
	if name == defaultStream {
		return ""
	}
	return name
}

// toStormNames splits a stream's name into Storm's component and stream.
func toStormNames(name string) (source, stream string) {
	source, stream, _ = strings.Cut(name, ".")
	return source, cmp.Or(stream, defaultStream)
}

func getFieldNames(s pipeline.Schema) (names []string) {
	for _, f := range s.Fields {
		names = append(names, f.Name)
	}
	return names
}
