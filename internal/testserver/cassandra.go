package testserver

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

const seedHost = "127.0.0.1"

var cassandraArtifact = Artifact{"org.apache.cassandra", "cassandra-all", "5.0.9"}

var (
	//go:embed cassandra.yaml
	cassandraYAML string
	//go:embed cassandra.options
	cassandraOptions string
	//go:embed logback.xml
	logbackXML string
)

// CassandraConfig says where and how a node runs.
type CassandraConfig struct {
	Dir  string // holds the node's data, settings and cassandra.log
	Port int    // for CQL; 0 picks a free one
	// FastStart turns off the optimising compiler: the node starts sooner and runs slower.
	FastStart bool
	// Secure demands TLS, a client certificate and the password of [Superuser]. Dir then holds ca.pem,
	// client.pem and client.key. The node's certificate is for [ServerName] alone.
	Secure bool
	// Settings holds more lines of cassandra.yaml.
	Settings string

	member clusterMember
}

// clusterMember holds the settings that differ between the nodes of a cluster.
type clusterMember struct {
	host        string
	storagePort int
	settings    string   // more lines of cassandra.yaml
	options     []string // more flags for the JVM
}

// Cassandra is a node of Apache Cassandra on loopback.
type Cassandra struct {
	*Process // the latest one that Start began

	config CassandraConfig
	java   string
	jars   string
	tls    *tls.Config // for a client, if the node is secure
}

// CheckCassandraTools returns an error for [Require] unless a node could start.
func CheckCassandraTools(ctx context.Context) error {
	_, _, err := findCassandra(ctx)
	return err
}

func findCassandra(ctx context.Context) (java, jars string, err error) {
	if java, err = findJava(ctx, "Cassandra 5.0", "11", "17"); err == nil {
		jars, err = DownloadJars(ctx, cassandraArtifact)
	}
	return java, jars, err
}

// StartCassandra downloads Cassandra if need be, starts a node and waits until it answers.
func StartCassandra(ctx context.Context, config CassandraConfig) (*Cassandra, error) {
	java, jars, err := findCassandra(ctx)
	if err != nil {
		return nil, err
	}
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	ports, err := FindFreePorts(2)
	if err != nil {
		return nil, err
	}
	config.Port = cmp.Or(config.Port, ports[0])
	config.member.host, config.member.storagePort = cmp.Or(config.member.host, seedHost), cmp.Or(config.member.storagePort, ports[1])
	c := &Cassandra{config: config, java: java, jars: jars}
	if err := c.writeSettings(); err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cassandra) writeSettings() error {
	if err := os.MkdirAll(c.config.Dir, 0o700); err != nil {
		return err
	}
	m := c.config.member
	settings := cassandraYAML + m.settings + c.config.Settings
	if c.config.Secure {
		settings += secureYAML
		if err := c.writeCertificates(); err != nil {
			return err
		}
	}
	values := strings.NewReplacer("${host}", m.host, "${seed}", seedHost, "${dir}", c.config.Dir,
		"${port}", strconv.Itoa(c.config.Port), "${storage_port}", strconv.Itoa(m.storagePort))
	for name, text := range map[string]string{
		"cassandra.yaml":    values.Replace(settings),
		"cassandra.options": cassandraOptions,
		"logback.xml":       logbackXML,
	} {
		if err := os.WriteFile(c.getPath(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cassandra) getPath(name string) string { return filepath.Join(c.config.Dir, name) }

// Start brings the node up, after Shutdown or Kill with the same port and data, and waits until it answers.
func (c *Cassandra) Start(ctx context.Context) error {
	args := []string{
		"@" + c.getPath("cassandra.options"),
		"-javaagent:" + filepath.Join(c.jars, "jamm-0.4.0.jar"),
		"-Dlogback.configurationFile=" + c.getPath("logback.xml"),
		"-Dcassandra.config=" + (&url.URL{Scheme: "file", Path: c.getPath("cassandra.yaml")}).String(),
		"-Dcassandra.storagedir=" + c.config.Dir,
		"-cp", filepath.Join(c.jars, "*"),
	}
	if c.config.FastStart {
		args = append(args, "-XX:TieredStopAtLevel=1")
	}
	args = append(append(args, c.config.member.options...), "org.apache.cassandra.service.CassandraDaemon")
	process, err := startServer(ctx, c.Addr(), c.getPath("cassandra.log"), c.java, args, func(ctx context.Context) error {
		return c.Exec(ctx, "SELECT now() FROM system.local")
	})
	if err != nil {
		return fmt.Errorf("starting Cassandra: %w", err)
	}
	c.Process = process
	return nil
}

// Addr is the host and port that serve CQL.
func (c *Cassandra) Addr() string {
	return net.JoinHostPort(c.config.member.host, strconv.Itoa(c.config.Port))
}

// URL names a keyspace of this node as a store.
func (c *Cassandra) URL(keyspace string) string { return "cassandra://" + c.Addr() + "/" + keyspace }

// Cluster returns the driver's settings for a client of this node.
func (c *Cassandra) Cluster() *gocql.ClusterConfig {
	cluster := gocql.NewCluster(c.Addr())
	cluster.Port = c.config.Port
	cluster.ProtoVersion = 4
	cluster.NumConns = 1
	cluster.Timeout = time.Minute
	cluster.Logger = log.New(io.Discard, "", 0)
	cluster.DisableInitialHostLookup = true
	if c.config.Secure {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: Superuser, Password: Superuser}
		cluster.SslOpts = &gocql.SslOptions{Config: c.tls}
	}
	return cluster
}

// Exec runs one CQL statement on a connection of its own.
func (c *Cassandra) Exec(ctx context.Context, statement string) error {
	session, err := c.Cluster().CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Query(statement).WithContext(ctx).Exec()
}
