package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// defaultCluster is the name of the cluster that a bolt or spout uses if its "cluster" property is empty.
const defaultCluster = "default"

// findCluster returns the cluster that a bolt or a spout names.
func findCluster(d *pipeline.Declaration, name string) (*resource.Cluster, error) {
	c, err := pipeline.Resource[*resource.Cluster](d, cmp.Or(name, defaultCluster))
	if err != nil {
		return nil, fmt.Errorf("under `kafka`, %w", err)
	}
	return c, c.Check()
}

// newClient returns a client for cluster c that has not connected yet. extraOptions override the defaults.
func newClient(c *resource.Cluster, logger *slog.Logger, extraOptions ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID("headgate"), kgo.WithLogger(clientLogger{logger}),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond), // so that a new leader is soon found
	}
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	if s := c.SASL; s != nil {
		options = append(options, kgo.SASL(s.NewMechanism()))
	}
	return kgo.NewClient(append(options, extraOptions...)...)
}

// addHint appends the setting to check to a client error of a known kind. It returns any other error, or nil,
// unchanged.
func addHint(err error) error {
	var hint string
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		hint = "the login was refused: check the cluster's `sasl`"
	case errors.Is(err, context.DeadlineExceeded):
		hint = "no broker answered in time"
	case untrusted:
		hint = "check `ca` and `server_name` in the cluster's `tls`"
	case network != nil && network.Op == "remote error":
		hint = "does the broker demand a client certificate, and trust the one in `tls`?"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		hint = "the broker closed the connection: if it is running, check the cluster's `tls` and `sasl`"
	default:
		return err
	}
	return fmt.Errorf("%w (%s)", err, hint)
}

// clientLogger logs a client's warnings at debug level. The client repeats them on every retry, and its callers report
// outages themselves.
type clientLogger struct{ *slog.Logger }

// Level implements [kgo.Logger].
func (l clientLogger) Level() kgo.LogLevel {
	if l.Enabled(context.Background(), slog.LevelDebug) {
		return kgo.LogLevelWarn
	}
	return kgo.LogLevelNone
}

// Log implements [kgo.Logger].
func (l clientLogger) Log(_ kgo.LogLevel, message string, pairs ...any) {
	l.Debug("kafka: "+message, pairs...)
}
