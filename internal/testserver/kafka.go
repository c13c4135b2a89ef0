package testserver

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// KafkaVersion is the broker's version.
	KafkaVersion = "4.4.0"
	// KafkaUser may log in at a broker's secure port, with PLAIN or either SCRAM.
	KafkaUser = "headgate"
	// KafkaPassword is the password of [KafkaUser].
	KafkaPassword = "open-sesame"
)

// JavaLogging lets a Java program's warnings reach its output.
var JavaLogging = []Artifact{{"org.slf4j", "slf4j-api", "2.0.20"}, {"org.slf4j", "slf4j-simple", "2.0.20"}}

//go:embed kafka.properties
var kafkaProperties string

const secureProperties = `sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_` + KafkaUser + `="` + KafkaPassword + `";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.ssl.client.auth=required
ssl.keystore.type=PEM
ssl.keystore.location=${dir}/node.pem
ssl.truststore.type=PEM
ssl.truststore.location=${dir}/ca.pem
`

// KafkaConfig says where and how a broker runs.
type KafkaConfig struct {
	Dir  string // holds the broker's data, settings and kafka.log
	Port int    // for clients; 0 picks a free one
	// FastStart turns off the optimising compiler: the broker starts sooner and runs slower.
	FastStart bool
	// Secure adds a port that demands TLS, a client certificate and the login of [KafkaUser]. Dir then holds ca.pem,
	// client.pem and client.key. The broker's certificate is for [ServerName] alone.
	Secure bool
}

// Kafka is a broker of Apache Kafka on loopback, which is its own controller.
type Kafka struct {
	*Process // the latest one that Start began

	// SecureAddr is the host and port that [KafkaConfig].Secure adds, and TLS the settings of a client there.
	SecureAddr string
	TLS        *tls.Config

	config KafkaConfig
	java   string
	jars   string
}

// StartKafka downloads Kafka if need be, starts a broker and waits until it answers.
func StartKafka(ctx context.Context, config KafkaConfig) (*Kafka, error) {
	java, err := findJava(ctx, "Kafka "+KafkaVersion, "17", "21", "25")
	if err != nil {
		return nil, err
	}
	jars, err := DownloadJars(ctx, append([]Artifact{{"org.apache.kafka", "kafka_2.13", KafkaVersion}}, JavaLogging...)...)
	if err != nil {
		return nil, err
	}
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	ports, err := FindFreePorts(3)
	if err != nil {
		return nil, err
	}
	config.Port = cmp.Or(config.Port, ports[0])
	k := &Kafka{config: config, java: java, jars: jars}
	if config.Secure {
		k.SecureAddr = formatLoopbackAddress(ports[1])
	}
	if err := k.writeSettings(formatLoopbackAddress(ports[2])); err != nil {
		return nil, err
	}
	if err := k.formatStorage(ctx); err != nil {
		return nil, err
	}
	if err := k.Start(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

func formatLoopbackAddress(port int) string { return fmt.Sprintf("%s:%d", seedHost, port) }

func (k *Kafka) writeSettings(controller string) (err error) {
	if err := os.MkdirAll(k.config.Dir, 0o700); err != nil {
		return err
	}
	settings, listeners := kafkaProperties, "PLAINTEXT://"+k.Addr()
	if k.config.Secure {
		settings, listeners = settings+secureProperties, listeners+",SECURE://"+k.SecureAddr
		if k.TLS, err = WriteCertificates(k.config.Dir); err != nil {
			return err
		}
	}
	settings += fmt.Sprintf("log.dirs=${dir}/data\ncontroller.quorum.voters=1@%s\nlisteners=%s,CONTROLLER://%[1]s\nadvertised.listeners=%[2]s\n",
		controller, listeners)
	return os.WriteFile(k.getPath("server.properties"), []byte(strings.ReplaceAll(settings, "${dir}", k.config.Dir)), 0o600)
}

// formatStorage prepares the data directory, unless that has been done.
func (k *Kafka) formatStorage(ctx context.Context) error {
	args := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(k.jars, "*"),
		"kafka.tools.StorageTool", "format", "--ignore-formatted", "-t", "aGVhZGdhdGUta2Fma2EwMQ", "-c", k.getPath("server.properties")}
	if k.config.Secure {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, KafkaUser, KafkaPassword))
		}
	}
	if output, err := exec.CommandContext(ctx, k.java, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("formatting Kafka's directory: %w\n%s", err, output)
	}
	return nil
}

func (k *Kafka) getPath(name string) string { return filepath.Join(k.config.Dir, name) }

// Start brings the broker up, after Shutdown or Kill with the same ports and data, and waits until it answers.
func (k *Kafka) Start(ctx context.Context) (err error) {
	args := []string{"-Xmx1g", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", filepath.Join(k.jars, "*")}
	if k.config.FastStart {
		args = append(args, "-XX:TieredStopAtLevel=1")
	}
	args = append(args, "kafka.Kafka", k.getPath("server.properties"))
	process, err := startServer(ctx, k.Addr(), k.getPath("kafka.log"), k.java, args, k.checkReady)
	if err != nil {
		return fmt.Errorf("starting Kafka: %w", err)
	}
	k.Process = process
	return nil
}

func (k *Kafka) checkReady(ctx context.Context) error {
	client, err := k.Client(kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	brokers, err := kadm.NewClient(client).ListBrokers(ctx)
	if err == nil && len(brokers) == 0 {
		return errors.New("the broker is still fenced")
	}
	return err
}

// Addr is the host and port that serve clients, with no encryption or login.
func (k *Kafka) Addr() string { return formatLoopbackAddress(k.config.Port) }

// Client returns a client of the broker, which the caller closes.
func (k *Kafka) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(k.Addr())}, options...)...)
}
