package config

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"

	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
)

// Store has the connection settings of a database. For SQLite, only URL and NoCreate apply.
type Store struct {
	URL string
	cassandra.Options
}

// IsCassandra reports whether the URL is Cassandra's.
func (s Store) IsCassandra() bool { return strings.HasPrefix(strings.ToLower(s.URL), "cassandra:") }

// store is one item under stores in headgate.yaml.
type store struct {
	URL    expandedString `json:"url"`
	Create *bool          `json:"create"`
	cassandraSettings
}

// cassandraSettings is the settings that only Cassandra has.
type cassandraSettings struct {
	User        expandedString `json:"user"`
	Password    expandedString `json:"password"`
	TLS         *clientTLS     `json:"tls"`
	Consistency string         `json:"consistency"`
	Datacenter  expandedString `json:"datacenter"`
	Replication *replication   `json:"replication"`
}

// UnmarshalJSONFrom also takes a URL alone.
func (s *store) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type longForm store
	return decodeLongOrShortForm(d, (*longForm)(s), &s.URL)
}

// decodeLongOrShortForm decodes a mapping into longForm, and any other value into shortForm.
func decodeLongOrShortForm(d *jsontext.Decoder, longForm, shortForm any) error {
	if d.PeekKind() == '{' {
		return json.UnmarshalDecode(d, longForm)
	}
	return json.UnmarshalDecode(d, shortForm)
}

// replication is a number of replicas, or one for each data centre.
type replication struct {
	factor       int
	byDatacenter map[string]int
}

// UnmarshalJSONFrom accepts both the long form, a mapping, and the short form.
func (r *replication) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return decodeLongOrShortForm(d, &r.byDatacenter, &r.factor)
}

// addStores resolves the stores in f. A different URL in flag replaces all the default store's settings, so that its
// password is not sent to another host.
func (c *Config) addStores(doc *document, f storageSettings, flag string) error {
	var errs []error
	c.Stores = map[string]Store{sinks.DefaultStore: {URL: cmp.Or(string(f.Store), "sqlite:results.db")}}
	for name, s := range f.Stores {
		resolved, err := s.resolve(doc)
		if name == sinks.DefaultStore && f.Store != "" {
			errs = append(errs, doc.errorf("/store", "store and stores.default name the same thing; keep one"))
		} else if err != nil {
			errs = append(errs, doc.errorf(jsontext.Pointer("/stores").AppendToken(name), "store %q: %w", name, err))
		}
		c.Stores[name] = resolved
	}
	if flag != "" && flag != c.Stores[sinks.DefaultStore].URL {
		c.Stores[sinks.DefaultStore] = Store{URL: flag}
	}
	return errors.Join(errs...)
}

func (s store) resolve(doc *document) (resolved Store, err error) {
	resolved = Store{string(s.URL), cassandra.Options{
		User: string(s.User), Password: string(s.Password), Consistency: s.Consistency, Datacenter: string(s.Datacenter),
		NoCreate: s.Create != nil && !*s.Create,
	}}
	if r := s.Replication; r != nil {
		if resolved.Replication = r.byDatacenter; len(r.byDatacenter) == 0 {
			resolved.Replication = map[string]int{"": r.factor}
		}
	}
	for _, replicas := range resolved.Replication {
		if replicas < 1 {
			return resolved, errors.New("replication is at least 1")
		}
	}
	switch {
	case !resolved.IsCassandra() && s.cassandraSettings != cassandraSettings{}:
		return resolved, errors.New("only a Cassandra store takes more than url and create")
	case (s.User == "") != (s.Password == ""):
		return resolved, errors.New("user and password go together")
	}
	resolved.TLS, err = s.TLS.load(doc)
	return resolved, err
}
