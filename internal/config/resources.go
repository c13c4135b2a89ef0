package config

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// resources are the external endpoints and programs. Only headgate.yaml may declare them, so a topology file cannot
// reach any others.
type resources struct {
	Proxy        expandedString                 `json:"proxy"`
	Destinations pipeline.Pairs[destination]    `json:"destinations"`
	Programs     pipeline.Pairs[jsontext.Value] `json:"programs"`
	Kafka        pipeline.Pairs[kafkaCluster]   `json:"kafka"`
	Components   pipeline.List[expandedString]  `json:"components"`
}

type destination struct {
	URL     expandedString            `json:"url"`
	Method  string                    `json:"method"`
	Headers map[string]expandedString `json:"headers"`
	Secret  expandedString            `json:"secret"`
	Timeout time.Duration             `json:"timeout"`
	Direct  bool                      `json:"direct"`
}

type program struct {
	Command []expandedString          `json:"command"`
	Dir     expandedString            `json:"dir"`
	Env     map[string]expandedString `json:"env"`
	Conf    map[string]jsontext.Value `json:"conf"`
}

func (c *Config) addResources(doc *document, r resources) error {
	var errs []error
	add := func(pointer jsontext.Pointer, kind, name string, value any, err error) {
		if err != nil {
			errs = append(errs, doc.errorf(pointer.AppendToken(name), "%s %q: %w", kind, name, err))
		}
		c.Resources = append(c.Resources, engine.NamedResource{Name: name, Value: value})
	}
	proxy, ok := parseProxy(string(r.Proxy))
	if !ok {
		errs = append(errs, doc.errorf("/proxy", "proxy must be HOST:PORT, or a URL that starts with http://, https:// or socks5://"))
	}
	doc.proxy, c.Resources = proxy, append(c.Resources, engine.NamedResource{Name: "proxy", Value: proxy})
	for _, entry := range r.Destinations {
		d := entry.Value
		value := resource.Destination{
			URL: string(d.URL), Method: d.Method, Headers: toStringMap(d.Headers), Secret: string(d.Secret), Timeout: d.Timeout, Direct: d.Direct,
		}
		add("/destinations", "destination", entry.Name, value, value.Check())
	}
	for _, entry := range r.Programs {
		var p program
		if err := doc.decode(jsontext.Pointer("/programs").AppendToken(entry.Name), entry.Value, &p); err != nil {
			errs = append(errs, err)
			continue
		}
		value := p.resolve(filepath.Dir(doc.path), doc.findSecrets(entry.Value))
		add("/programs", "program", entry.Name, value, value.Check())
	}
	for _, entry := range r.Kafka {
		value, err := entry.Value.resolve(doc)
		add("/kafka", "Kafka cluster", entry.Name, value, err)
	}
	for _, path := range r.Components {
		errs = append(errs, c.addManifest(doc, "/components", path))
	}
	return errors.Join(errs...)
}

func parseProxy(text string) (*url.URL, bool) {
	if text == "" {
		return nil, true
	} else if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	return u, err == nil && u.Hostname() != "" && slices.Contains([]string{"http", "https", "socks5"}, u.Scheme)
}

func (p program) resolve(base string, secrets []string) resource.Program {
	resolved := resource.Program{Dir: resolvePath(base, cmp.Or(string(p.Dir), ".")), Env: toStringMap(p.Env), Conf: map[string]any{}, Secrets: secrets}
	for _, word := range p.Command {
		resolved.Command = append(resolved.Command, string(word))
	}
	for name, value := range p.Conf {
		resolved.Conf[name] = value
	}
	return resolved
}

// findSecrets returns the values of the variables that a part of the file refers to, the longest first.
func (d *document) findSecrets(entry jsontext.Value) (secrets []string) {
	for _, reference := range variableReference.FindAllString(string(entry), -1) {
		if value, err := d.resolveReference(reference); err == nil {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

func toStringMap(values map[string]expandedString) map[string]string {
	converted := map[string]string{}
	for name, value := range values {
		converted[name] = string(value)
	}
	return converted
}
