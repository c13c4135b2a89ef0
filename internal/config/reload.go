package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/headgate/internal/httpserver"
)

// File is a topology's YAML.
type File struct{ Path, Text string }

// Fingerprint is a hash of the content of a set of files.
type Fingerprint [sha256.Size]byte

// Reload loads the configuration again. drafts has YAML text, by topology name, that overrides or adds to the files.
func (c *Config) Reload(drafts map[string]string) (*Config, error) {
	return load(c.app, c.flags, c.consumers, drafts)
}

// App returns the program's Go declarations, together with the components from manifests.
func (c *Config) App() App { return c.appWithManifests }

// TopologyDir returns the directory of the topology files.
func (c *Config) TopologyDir() string { return getTopologyDir(c.flags) }

func getTopologyDir(flags Flags) string {
	return filepath.Join(filepath.Dir(flags.Config), "topologies")
}

// FingerprintFiles hashes the current headgate.yaml and topology files, for comparison with c.FilesFingerprint.
func (c *Config) FingerprintFiles() Fingerprint { return fingerprintFiles(c.flags) }

func fingerprintFiles(flags Flags) Fingerprint {
	paths, _ := ListYAMLFiles(getTopologyDir(flags)) // Load reports read errors
	paths = append(paths, cmp.Or(flags.Config, defaultFile))
	hash := sha256.New()
	for _, path := range paths {
		text, err := os.ReadFile(path)
		fmt.Fprintf(hash, "%q %q %v\n", path, text, err)
	}
	return Fingerprint(hash.Sum(nil))
}

// ListRestartOnlyChanges returns the comma-separated keys that differ in next and take effect only on a restart, or "".
func (c *Config) ListRestartOnlyChanges(next *Config) string {
	var keys []string
	for key, same := range map[string]bool{
		"data": c.Data == next.Data, "listen": c.Listen == next.Listen, "admin": c.Admin == next.Admin,
		"debug": c.Debug == next.Debug, "log_format": c.JSONLogs == next.JSONLogs, "limits": c.Limits == next.Limits,
		"tls": c.TLS == next.TLS, "trusted_proxies": slices.Equal(c.TrustedProxies, next.TrustedProxies),
		"retain": c.Log.Retain == next.Log.Retain, "disk_budget": c.Log.Budget == next.Log.Budget,
		"disk_reserve": c.Log.Reserve == next.Log.Reserve, "dead_letter_budget": c.DeadLetterBudget == next.DeadLetterBudget,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	return strings.Join(keys, ", ")
}

// CheckExposure returns an error if c.Listen is not a loopback address and a route is neither public nor authenticated.
func (c *Config) CheckExposure() error {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; --listen takes HOST:PORT, such as 127.0.0.1:8080", err)
	}
	var errs []error
	for _, r := range c.Routes {
		if !address.IP.IsLoopback() && !httpserver.IsPublic(r) && !httpserver.HasAuth(r) {
			errs = append(errs, fmt.Errorf("%s would be open to anyone who can reach %s", r, c.Listen))
		}
	}
	if len(errs) > 0 {
		errs = append(errs, errors.New("listen on loopback, give each route `auth`, or say that this is meant: `public: true` on a route, `stock: {public: true}`, or Public() in Go"))
	}
	return errors.Join(errs...)
}
