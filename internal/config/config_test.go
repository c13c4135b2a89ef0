package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/bolts"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/httpserver"
)

const ordersRoute = "routes:\n  - path: /orders\n    handler: json\n    stream: orders\n"

// load reads a headgate.yaml and, if there is one, a topologies/events.yaml.
func load(t *testing.T, main, topology string) (*config.Config, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("headgate.yaml", []byte(main), 0o600))
	if topology != "" {
		require.NoError(t, os.Mkdir("topologies", 0o700))
		require.NoError(t, os.WriteFile(filepath.Join("topologies", "events.yaml"), []byte(topology), 0o600))
	}
	return config.Load(*handle.Pointer(headgate.New()), config.Flags{})
}

func TestErrorsIncludeFileAndLine(t *testing.T) {
	for _, c := range []struct{ main, topology, expectedMessage string }{
		{"debug: true\nlisen: x", "", `headgate.yaml:2: unknown key "lisen"; did you mean "listen"?`},
		{"limits:\n  bdy: 1", "", `headgate.yaml:2: unknown key "bdy"; did you mean "body"?`},
		{"stock:\n  publik: true", "", `headgate.yaml:2: unknown key "publik"; did you mean "public"?`},
		{ordersRoute + "    auth: {baerer: x}", "", `headgate.yaml:5: unknown key "baerer"; did you mean "bearer"?`},
		{ordersRoute + "    auth:", "", `headgate.yaml:5: auth is empty`},
		{"stock:\n  public: true\n  auth:", "", `headgate.yaml:3: auth is empty`},
		{ordersRoute + "    auth: {bearer: x, github: []}", "", `auth: github: a secret is missing or empty`},
		{ordersRoute + "    auth: {bearer: ''}", "", `auth: bearer: a secret is missing or empty`},
		{ordersRoute + "    auth: {jwt: {jwks: 'https://id.example'}}", "", `auth: jwt: issuer and audience are required`},
		{ordersRoute + "    keep_headers: authorization", "", `the header Authorization holds a secret`},
		{ordersRoute + "    cors: shop.example", "", `cors: "shop.example" is neither an origin`},
		{ordersRoute + "    dedupe: {key: id}\n    redact: {drop: id}", "", `redact drops the key that dedupe needs`},
		{ordersRoute + "    invalid: keep", "", `headgate.yaml:5: invalid: expected refuse or dead_letter`},
		{ordersRoute + "    with: {schema: a.json}", "", `headgate.yaml:5: schema: open a.json`},
		{"trusted_proxies: proxy", "", `headgate.yaml:1: "proxy" is neither an address nor a network`},
		{"routes: [{path: /a, handler: jsn, stream: a}]", "", `headgate.yaml:1: there is no handler "jsn"; did you mean "json"?`},
		{"retain: 5", "", `headgate.yaml:1: retain: "5" is not a duration`},
		{"debug: maybe", "", "headgate.yaml:1: debug must be true or false"},
		{"limits: {depth: -1}", "", "headgate.yaml:1: a limit cannot be negative"},
		{"data: a\ndata: b", "", `line 2: mapping key "data" already defined`},
		{"data: a\n---\nlisten: b", "", "headgate.yaml: line 2: a second document"},
		{"stores: &s {a: *s}", "", "contains itself"},
		{"\nstore: ${HEADGATE_TEST_UNSET}", "", "headgate.yaml:2: store: the environment variable HEADGATE_TEST_UNSET is not set"},
		{"", "start: first", `events.yaml:1: start is oldest or end, not "first"`},
		{"", "bolts:\n  a: {use: wrte, from: events}", `events.yaml:2: there is no bolt "wrte"; did you mean "write"?`},
		{"", "bolts:\n  a:\n    use: write\n    with: {tabel: t}", `events.yaml:4: unknown key "tabel"; did you mean "table"?`},
		{"", "bolts:\n  a:\n    use: log\n    from: {strem: events}", `events.yaml:4: unknown key "strem"; did you mean "stream"?`},
		{"", "bolts:\n  a:\n    use: log\n    from:\n    - events\n    - {strem: events}", `events.yaml:6: unknown key "strem"`},
	} {
		_, err := load(t, c.main, c.topology)
		assert.ErrorContains(t, err, c.expectedMessage)
	}
}

func TestEquivalentYAMLFormsLoadEqually(t *testing.T) {
	const converted = "retain: 7d\nlimits:\n  body: 1 MiB\n  body_timeout: 168h\n"
	for _, text := range []string{
		converted, "\ufeff" + converted, strings.ReplaceAll(converted, "\n", "\r\n"), "---\n" + converted + "---\n",
		"retain: &week 7d\nlimits: {body: 1048576, body_timeout: *week}",
		"retain: 7d\nlimits: {<<: [{body: 2 MiB}, {body_timeout: 7d}], body: 1MiB}",
	} {
		c, err := load(t, text, "")
		require.NoError(t, err, text)
		assert.Equal(t, 168*time.Hour, c.Log.Retain, text)
		assert.Equal(t, 168*time.Hour, c.Limits.BodyTimeout, text)
		assert.EqualValues(t, 1<<20, c.Limits.Body, text)
	}
}

func TestVariablesAreExpandedOnceAndOnlyInTheMainFile(t *testing.T) {
	t.Setenv("SECRET", "a: ${b} #c")
	c, err := load(t, "store: sqlite:${SECRET}.db", "bolts:\n  a: {use: log, from: '${SECRET}'}")
	require.NoError(t, err)
	assert.Equal(t, "sqlite:a: ${b} #c.db", c.Stores["default"].URL)
	assert.Equal(t, "${SECRET}", c.Topologies[1].Bolts[0].From[0].Stream.Name)
}

func TestStockRoutesAreServedIfEnabledOrNoOthersExist(t *testing.T) {
	for text, public := range map[string][]bool{
		"":                          {false, false},
		"stock: false":              nil,
		"stock: {public: true}":     {true, true},
		ordersRoute:                 {false},
		ordersRoute + "stock: true": {false, false, false},
		ordersRoute + "    public: true\nstock: true": {true, false, false},
	} {
		c, err := load(t, text, "")
		require.NoError(t, err)
		var actual []bool
		for _, r := range c.Routes {
			actual = append(actual, httpserver.IsPublic(r))
		}
		assert.Equal(t, public, actual, text)
		assert.Equal(t, len(public) > 1, len(c.Topologies) == 2, text)
	}
}

func TestATopologyFileReplacesTheStockOneOfItsName(t *testing.T) {
	c, err := load(t, "", "bolts:\n  a: &a {use: discard, from: events}\n  b: {<<: *a, parallelism: 3}")
	require.NoError(t, err)
	require.Len(t, c.Topologies, 2)
	assert.Equal(t, "save", c.Topologies[0].Bolts[0].Name)
	require.Len(t, c.Topologies[1].Bolts, 2)
	assert.Equal(t, &bolts.Discard{}, c.Topologies[1].Bolts[1].Bolt)
	assert.Equal(t, 3, c.Topologies[1].Bolts[1].Parallelism)
}
