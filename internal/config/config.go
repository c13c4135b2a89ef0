// Package config turns an app's Go code, its YAML files and its flags into one plain Config.
package config

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
	"example.com/headgate/wal"
)

// Flags are the settings from the command line and the environment. They override headgate.yaml.
type Flags struct {
	Config    string `help:"The configuration file, with topologies/ beside it (default: headgate.yaml, if it exists)." placeholder:"FILE"`
	Data      string `help:"The data directory (default: ./data)." placeholder:"DIR"`
	Listen    string `help:"Where to take events (default: 127.0.0.1:8080)." placeholder:"ADDR"`
	Admin     string `help:"Where to serve /metrics and the admin API (default: 127.0.0.1:8081)." placeholder:"ADDR"`
	Store     string `help:"The default store: sqlite:FILE or cassandra://HOST:9042/KEYSPACE (default: sqlite:results.db, in the data directory)." placeholder:"URL"`
	Debug     *bool  `help:"Log every tuple."`
	LogFormat string `help:"text or json (default: text)." placeholder:"FORMAT"`
}

// Config is everything that a gateway runs.
type Config struct {
	Data, Listen, Admin string
	Debug, JSONLogs     bool
	// Stores has every store by name, including "default".
	Stores map[string]Store
	// Resources are the destinations, the programs, the Kafka clusters, the proxy and the streams' field lookups.
	Resources        []engine.NamedResource
	Limits           httpserver.Limits
	TLS              httpserver.TLS
	TrustedProxies   []netip.Prefix
	Log              wal.Options
	DeadLetterBudget int64
	Routes           []*routes.Route
	Topologies       []pipeline.Spec
	// Consumers names the topologies that are consumers. Their routes are among Routes.
	Consumers []string
	// Stock is true if Routes includes the stock routes.
	Stock bool
	// Files has the source of each YAML topology, by name.
	Files map[string]File
	// SharedFingerprint covers what all topologies share: headgate.yaml, its secrets, and the files that it references.
	// FilesFingerprint covers the text of headgate.yaml and of the topology files.
	SharedFingerprint, FilesFingerprint Fingerprint

	app, appWithManifests App
	flags                 Flags
	consumers             *consumers.Set // shared with the configs that Reload returns
}

// FindTopology returns the topology with this name, or a zero Spec if there is none.
func (c *Config) FindTopology(name string) pipeline.Spec {
	if i := slices.IndexFunc(c.Topologies, func(t pipeline.Spec) bool { return t.Name == name }); i >= 0 {
		return c.Topologies[i]
	}
	return pipeline.Spec{}
}

// mainFile is headgate.yaml.
type mainFile struct {
	resources
	storageSettings
	listener
	Listen           expandedString                 `json:"listen"`
	Admin            expandedString                 `json:"admin"`
	Debug            bool                           `json:"debug"`
	LogFormat        expandedString                 `json:"log_format"`
	Stock            *stock                         `json:"stock"`
	Routes           []jsontext.Value               `json:"routes"`
	Consumers        pipeline.Pairs[jsontext.Value] `json:"consumers"`
	Limits           limits                         `json:"limits"`
	Retain           time.Duration                  `json:"retain"`
	DiskBudget       byteSize                       `json:"disk_budget"`
	DiskReserve      byteSize                       `json:"disk_reserve"`
	DeadLetterBudget byteSize                       `json:"dead_letter_budget"`
}

// storageSettings are the keys of headgate.yaml for the data directory and the stores.
type storageSettings struct {
	Data   expandedString   `json:"data"`
	Store  expandedString   `json:"store"`
	Stores map[string]store `json:"stores"`
}

type limits struct {
	Body          byteSize      `json:"body"`
	Emissions     int           `json:"emissions"`
	Depth         int           `json:"depth"`
	InFlight      byteSize      `json:"in_flight"`
	Connections   int           `json:"connections"`
	HeaderTimeout time.Duration `json:"header_timeout"`
	BodyTimeout   time.Duration `json:"body_timeout"`
	IdleTimeout   time.Duration `json:"idle_timeout"`
}

// Load reads headgate.yaml and the topology files. Its error lists every problem found, each with its file and line.
func Load(app App, flags Flags) (*Config, error) { return load(app, flags, new(consumers.Set), nil) }

func load(app App, flags Flags, consumerSet *consumers.Set, drafts map[string]string) (*Config, error) {
	fingerprint := fingerprintFiles(flags)
	var f mainFile
	doc, err := readMainFile(flags, &f)
	if err != nil {
		return nil, err
	}
	c, settingsErr := f.buildConfig(doc, flags)
	c.app, c.appWithManifests, c.flags, c.consumers, c.FilesFingerprint = app, app, flags, consumerSet, fingerprint
	resourcesErr := c.addResources(doc, f.resources)
	routesErr := errors.Join(c.addListener(doc, f.listener), c.addRoutes(c.appWithManifests, doc, f))
	topologiesErr := errors.Join(c.addTopologies(c.appWithManifests, getTopologyDir(flags), drafts), c.addConsumers(doc, f.Consumers))
	storesErr := c.addStores(doc, f.storageSettings, flags.Store)
	c.SharedFingerprint = doc.computeFingerprint()
	return c, errors.Join(settingsErr, storesErr, resourcesErr, routesErr, topologiesErr)
}

func (f mainFile) buildConfig(doc *document, flags Flags) (*Config, error) {
	format := cmp.Or(flags.LogFormat, string(f.LogFormat), "text")
	l := f.Limits
	c := &Config{
		Data:             resolveDataDir(doc, flags, f.Data),
		Listen:           cmp.Or(flags.Listen, string(f.Listen), "127.0.0.1:8080"),
		Admin:            cmp.Or(flags.Admin, string(f.Admin), "127.0.0.1:8081"),
		Debug:            *cmp.Or(flags.Debug, &f.Debug),
		DeadLetterBudget: int64(f.DeadLetterBudget),
		JSONLogs:         format == "json",
		Log:              wal.Options{Retain: f.Retain, Budget: int64(f.DiskBudget), Reserve: int64(f.DiskReserve)},
		Limits: httpserver.Limits{
			Body: int64(l.Body), Emissions: l.Emissions, Depth: l.Depth, InFlight: int64(l.InFlight), Connections: l.Connections,
			HeaderTimeout: l.HeaderTimeout, BodyTimeout: l.BodyTimeout, IdleTimeout: l.IdleTimeout,
		},
	}
	switch {
	case min(l.Emissions, l.Depth, l.Connections) < 0:
		return c, doc.errorf("/limits", "a limit cannot be negative")
	case format != "text" && format != "json":
		return c, fmt.Errorf("the log format is text or json, not %q", format)
	}
	return c, nil
}

// addTopologies adds the app's Go topologies, the YAML files in dir, and the stock topologies whose names are still
// unused. drafts has YAML text, by topology name, that overrides or adds to the files.
func (c *Config) addTopologies(app App, dir string, drafts map[string]string) error {
	files, err := ListYAMLFiles(dir)
	if err != nil {
		return err
	}
	var errs []error
	named := map[string]pipeline.Spec{}
	add := func(spec pipeline.Spec) {
		if other, exists := named[spec.Name]; exists {
			errs = append(errs, fmt.Errorf("two topologies are named %q: in %s and in %s",
				spec.Name, cmp.Or(other.Origin, "Go"), cmp.Or(spec.Origin, "Go")))
		}
		named[spec.Name] = spec
	}
	for _, spec := range app.Topologies {
		add(*spec)
	}
	c.Files = map[string]File{}
	addFile := func(name, path string) {
		text, hasDraft := drafts[name]
		if !hasDraft {
			read, err := os.ReadFile(path)
			text, errs = string(read), append(errs, err)
		}
		c.Files[name] = File{path, text}
		spec, err := readTopology(app, name, c.Files[name])
		errs = append(errs, err)
		add(spec)
	}
	for _, path := range files {
		addFile(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), path)
	}
	for name := range drafts {
		if _, exists := c.Files[name]; !exists {
			addFile(name, filepath.Join(dir, name+".yaml"))
		}
	}
	if slices.ContainsFunc(c.Routes, httpserver.MakesDeadLetters) {
		add(newRejectionsTopology())
	}
	for _, spec := range newStockTopologies() {
		if _, replaced := named[spec.Name]; c.Stock && !replaced {
			add(spec)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		c.Topologies = append(c.Topologies, named[name])
	}
	return errors.Join(errs...)
}
