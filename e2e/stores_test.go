package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/testserver"
)

// project is a directory with headgate.yaml, whose one route takes any JSON at /in onto the stream "in".
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T, stores string, topologies map[string]string) project {
	p := project{t, t.TempDir()}
	require.NoError(t, os.Mkdir(filepath.Join(p.dir, "topologies"), 0o700))
	for name, bolts := range topologies {
		require.NoError(t, os.WriteFile(filepath.Join(p.dir, "topologies", name+".yaml"), []byte("bolts: {"+bolts+"}"), 0o600))
	}
	p.setStores(stores)
	return p
}

func (p project) getConfigPath() string { return filepath.Join(p.dir, "headgate.yaml") }

func (p project) setStores(stores string) {
	text := "routes: [{path: /in, handler: json, stream: in}]\nstores: {" + stores + "}\n"
	require.NoError(p.t, os.WriteFile(p.getConfigPath(), []byte(text), 0o600))
}

func (p project) start() *gateway { return startGateway(p.t, "--config", p.getConfigPath()) }

// applySchema runs what `gateway schema` prints for the default store, as an operator would in cqlsh.
func (p project) applySchema(node *testserver.Cassandra) {
	ddl, err := exec.Command(testserver.BuildGateway(p.t), "schema", "--config", p.getConfigPath()).CombinedOutput()
	require.NoError(p.t, err, "%s", ddl)
	cluster := node.Cluster()
	defaultStoreDDL, _, _ := strings.Cut(strings.TrimPrefix(string(ddl), `-- store "default"`), "-- store ")
	for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(defaultStoreDDL), ";"), ";\n") {
		if keyspace, ok := strings.CutPrefix(statement, "USE "); ok { // the driver refuses to send one
			cluster.Keyspace = strings.Trim(keyspace, `"`)
			continue
		}
		session, err := cluster.CreateSession()
		require.NoError(p.t, err)
		require.NoError(p.t, session.Query(statement).Exec(), statement)
		session.Close()
	}
}

func (g *gateway) send(events string) {
	g.t.Helper()
	_, err := g.post("/in", []byte(events))
	require.NoError(g.t, err)
}

// waitForOutage waits until the gateway's log contains expectedMessage, and requires a backlog and no dead letters.
func (g *gateway) waitForOutage(expectedMessage string) {
	g.t.Helper()
	g.waitUntil(func() error {
		if !strings.Contains(g.Log(), expectedMessage) {
			return fmt.Errorf("the log does not say %q", expectedMessage)
		}
		return nil
	})
	require.Positive(g.t, g.readBacklog())
	require.Zero(g.t, g.sumMetric("headgate_dead_letters_total"))
}

// restartWith kills the gateway, and restarts it with other stores and an empty log file.
func (g *gateway) restartWith(p project, stores string) {
	g.Kill()
	require.NoError(g.t, os.Remove(filepath.Join(g.dir, "gateway.log")))
	p.setStores(stores)
	g.start()
}

func (g *gateway) queryColumn(statement string) (values []string) {
	g.t.Helper()
	for _, row := range g.query(statement) {
		for _, value := range row {
			values = append(values, value)
		}
	}
	return values
}

var saveByID = map[string]string{"main": "save: {use: write, from: in, with: {table: things, key: id}}"}

func TestARefusedLoginOrCertificateIsAnOutageThatNamesItsCauseAndNoSecret(t *testing.T) {
	trusted, other := t.TempDir(), t.TempDir()
	testserver.SkipIfShort(t)
	node, err := testserver.StartCassandra(t.Context(), testserver.CassandraConfig{Dir: trusted, FastStart: true, Secure: true})
	testserver.Require(t, err)
	defer node.Kill()
	_, err = testserver.WriteCertificates(other)
	require.NoError(t, err)
	for _, statement := range []string{
		"CREATE ROLE writer WITH LOGIN = true AND PASSWORD = 'hunter2-right'",
		"CREATE ROLE reader WITH LOGIN = true AND PASSWORD = 'hunter2-right'",
		"CREATE KEYSPACE secure WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}",
		"CREATE TABLE secure.things (id text PRIMARY KEY)",
		"GRANT SELECT ON KEYSPACE secure TO writer", "GRANT MODIFY ON KEYSPACE secure TO writer",
	} {
		require.NoError(t, node.Exec(t.Context(), statement))
	}
	t.Setenv("DB_PASSWORD", "hunter2-right")
	login, ca, name := `user: writer, password: "${DB_PASSWORD}"`, "ca: "+trusted+"/ca.pem", ", server_name: "+testserver.ServerName
	pair := fmt.Sprintf(", cert: %s/client.pem, key: %[1]s/client.key", trusted)
	validStores := fmt.Sprintf("default: {url: %q, %s, tls: {%s}}", node.URL("secure"), login, ca+pair+name)
	withChanges := func(changes ...string) string { return strings.NewReplacer(changes...).Replace(validStores) }

	p := newProject(t, validStores, saveByID)
	g := p.start()
	var sent []string
	for _, c := range []struct{ fault, stores, expectedMessage string }{
		{"a wrong password", withChanges("${DB_PASSWORD}", "hunter2-wrong"), "username writer and/or password are incorrect"},
		{"no login", withChanges(login+", ", ""), "give the store a `user` and a `password`"},
		{"no permission", withChanges("writer", "reader"), "User reader has no"},
		{"no TLS", withChanges("{"+ca+pair+name+"}", "false"), "agree on encryption"},
		{"an untrusted node", withChanges(ca, "ca: "+other+"/ca.pem"), "certificate signed by unknown authority"},
		{"another name", withChanges(name, ", server_name: db.example"), "valid for localhost, not db.example"},
		{"a name that only the URL has", withChanges(name, "", "127.0.0.1", "localhost"), "an address that the cluster gave"},
		{"no client certificate", withChanges(pair, ""), "client certificate"},
		{"an untrusted client", withChanges(pair, strings.ReplaceAll(pair, trusted, other)), "client certificate"},
	} {
		g.restartWith(p, c.stores)
		g.send(fmt.Sprintf(`{"id":%q}`, c.fault))
		sent = append(sent, c.fault)
		g.waitForOutage(c.expectedMessage)
		assert.NotContains(t, g.Log(), "hunter2")
	}
	g.restartWith(p, validStores)
	g.drain()
	assert.ElementsMatch(t, sent, g.queryColumn("SELECT id FROM things"))
	assert.NotContains(t, g.Log(), "hunter2")
}

func TestOneTopologyWritesToTwoStoresEachWithItsOwnSettings(t *testing.T) {
	node := cassandra.Node(t)
	stores := func(datacenter, consistency string) string {
		return fmt.Sprintf("default: {url: %q, datacenter: %s, replication: {datacenter1: 1}}, second: {url: %q, replication: 3, consistency: %s}",
			node.URL("first"), datacenter, node.URL("second"), consistency)
	}
	p := newProject(t, stores("mars", "one"), map[string]string{"main": `
  here: {use: write, from: in, with: {table: things, key: id, pass: true}},
  there: {use: write, from: here, with: {store: second, table: things, key: id}}`})
	g := p.start()
	g.send(`{"id":"a"}`)
	g.waitForOutage("but the cluster has [")
	assert.Regexp(t, "`datacenter` is .*mars.*datacenter1", g.Log())

	g.restartWith(p, stores("datacenter1", "local_quorum")) // one node cannot reach a quorum of three replicas
	g.waitForOutage("Cannot achieve consistency level LOCAL_QUORUM")

	g.restartWith(p, stores("datacenter1", "ONE"))
	g.drain()
	assert.Equal(t, []string{"a"}, g.queryColumn("SELECT id FROM things"))
	session, err := node.Cluster().CreateSession()
	require.NoError(t, err)
	defer session.Close()
	require.NoError(t, session.Query("SELECT id FROM second.things WHERE id = 'a'").Consistency(gocql.One).Scan(nil))
	assert.Equal(t, []string{"1", "3"}, []string{readReplicationFactor(g, "first"), readReplicationFactor(g, "second")})
}

func readReplicationFactor(g *gateway, keyspace string) string {
	return g.queryColumn("SELECT replication['datacenter1'] FROM system_schema.keyspaces WHERE keyspace_name = '" + keyspace + "'")[0]
}

func TestWithCreateFalseEventsWaitForTheSchemaAndANewColumnIsPickedUp(t *testing.T) {
	node := cassandra.Node(t)
	p := newProject(t, fmt.Sprintf("default: {url: %q, create: false}", node.URL("byhand")), map[string]string{
		"main": saveByID["main"] + ", count: {use: count, from: in, with: {table: totals, key: id, names: id}}"})
	g := p.start()
	g.send(`{"id":"a"}`)
	g.waitForOutage("no such keyspace: byhand")

	p.applySchema(node)
	g.drain()
	require.NoError(t, node.Exec(t.Context(), "ALTER TABLE byhand.things ADD colour text"))
	g.send(`{"id":"a","colour":"red"}`)
	g.drain()
	assert.Equal(t, []map[string]string{{"id": "a", "colour": "red"}}, g.query("SELECT * FROM things"))
	assert.Equal(t, []string{"2"}, g.queryColumn("SELECT CAST(value AS text) FROM totals"))
}

func TestCounterIncrementIsNotResentToUnresponsiveNode(t *testing.T) {
	node := cassandra.Node(t)
	// The gateway resends only if there are several nodes, so fake a peer. The row is too incomplete for the driver to
	// connect to it.
	require.NoError(t, node.Exec(t.Context(), "INSERT INTO system.peers (peer, data_center) VALUES ('127.0.0.2', 'datacenter1')"))
	defer func() { assert.NoError(t, node.Exec(t.Context(), "DELETE FROM system.peers WHERE peer = '127.0.0.2'")) }()
	g := newProject(t, fmt.Sprintf("default: {url: %q, replication: 1}", node.URL("silent")), map[string]string{
		"main": fmt.Sprintf(countEvents, "totals", true)}).start()
	g.send(formatNumberedEvents(0, 1))
	g.drain()

	node.Signal(syscall.SIGSTOP)
	defer node.Signal(syscall.SIGCONT)
	g.send(formatNumberedEvents(0, 1))
	time.Sleep(2 * time.Second) // longer than the delay after which an idempotent write is resent
	node.Signal(syscall.SIGCONT)
	g.drain()
	assert.Equal(t, map[string]int{"u0": 2}, g.readCounts("totals"))
}

func TestBatchedWritesCauseNoBatchWarning(t *testing.T) {
	node := cassandra.Node(t)
	g := newProject(t, fmt.Sprintf("default: %q", node.URL("packed")), map[string]string{
		"main": "save: {use: write, from: in, with: {table: things, key: [a, b, c], ttl: 1h}}"}).start()
	for _, statement := range []string{
		"CREATE KEYSPACE IF NOT EXISTS packed WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1}",
		"CREATE TABLE packed.things (a int, b int, c int, s text, l list<tinyint>, m map<text, text>, PRIMARY KEY ((a, b), c))",
	} {
		require.NoError(t, node.Exec(t.Context(), statement))
	}
	var events strings.Builder
	for i := range 300 {
		fmt.Fprintf(&events, `{"a":%d,"b":1,"c":1,"s":%q}`, i, strings.Repeat("x", i*10))
		fmt.Fprintf(&events, `{"a":%d,"b":2,"c":1,"l":[%s1],"m":{"":""}}`, i, strings.Repeat("1,", i/4))
		fmt.Fprintf(&events, `{"a":%d,"b":3,"c":%d}`, i%50, i)
	}
	g.send(events.String())
	g.drain()
	assert.Len(t, g.queryColumn("SELECT CAST(a AS text) FROM things"), 900)
	assert.NotRegexp(t, batchWarning, node.Log())
}

const batchWarning = `Unlogged batch covering|Batch for .* is of size`
