package deployment

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/cassandraconfig"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/sinks"
	"example.com/headgate/sinks/cassandra"
	"example.com/headgate/sinks/sqlite"
)

func findStore(c *config.Config, name string) (config.Store, error) {
	store, ok := c.Stores[name]
	if !ok {
		return store, fmt.Errorf("there is no store %q%s", name, suggest.Among(name, slices.Collect(maps.Keys(c.Stores))))
	}
	return store, nil
}

// OpenStore opens the store called name in c. Its errors omit the URL, which may contain a secret.
func OpenStore(c *config.Config, name string, readOnly bool, logger *slog.Logger) (store sinks.Store, err error) {
	if err := checkStore(c, name); err != nil {
		return nil, err
	}
	s := c.Stores[name]
	if s.NoCreate, s.Logger = s.NoCreate || readOnly, logger.With("store", name); s.IsCassandra() {
		store, err = cassandra.Open(s.URL, s.Options)
	} else {
		store, err = sqlite.Open(getSQLitePath(c, s), sqlite.Options{ReadOnly: readOnly, NoCreate: s.NoCreate})
	}
	if err != nil {
		return nil, fmt.Errorf("store %q: %w", name, err)
	}
	return store, nil
}

func checkStore(c *config.Config, name string) error {
	s, err := findStore(c, name)
	switch {
	case err != nil:
		return err
	case s.IsCassandra():
		err = cassandraconfig.Check(s.URL, s.Consistency)
	case getSQLitePath(c, s) == "":
		err = errors.New("the URL must be sqlite:FILE or cassandra://HOST:9042/KEYSPACE")
	}
	if err != nil {
		return fmt.Errorf("store %q: %w", name, err)
	}
	return nil
}

// getSQLitePath returns the file of a SQLite store, or "" for any other kind of store.
func getSQLitePath(c *config.Config, s config.Store) string {
	scheme, path, _ := strings.Cut(s.URL, ":")
	if path = strings.TrimPrefix(path, "//"); !strings.EqualFold(scheme, "sqlite") || path == "" {
		return ""
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Data, path)
}

// NewPlaceholderStores returns a nil pointer of the right type for each store in c, for topologies that are checked and
// never run.
func NewPlaceholderStores(c *config.Config) map[string]sinks.Store {
	stores := map[string]sinks.Store{}
	for name, s := range c.Stores {
		if stores[name] = (*sqlite.Store)(nil); s.IsCassandra() {
			stores[name] = (*cassandra.Store)(nil)
		}
	}
	return stores
}
