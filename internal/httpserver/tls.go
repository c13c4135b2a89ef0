package httpserver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// certificateMaxAge is the minimum interval between reloads of the TLS files.
const certificateMaxAge = time.Second

// TLS has the paths of PEM files. The server reloads them when they change, and keeps the previous ones if they are
// invalid.
type TLS struct {
	Cert, Key string
	// ClientCA, if set, has the CAs that sign client certificates. [routes.Auth].ClientCert makes a route require one.
	ClientCA string
}

// certificateReloader caches the TLS configuration from the last valid version of the files.
type certificateReloader struct {
	TLS
	logger   *slog.Logger
	mu       sync.Mutex
	lastRead time.Time
	content  [3]string
	config   *tls.Config
}

func (t TLS) newServerConfig(logger *slog.Logger) (*tls.Config, error) {
	c := &certificateReloader{TLS: t, logger: logger}
	if err := c.reload(); err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return &tls.Config{GetConfigForClient: c.getConfig}, nil
}

func (c *certificateReloader) getConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.lastRead) > certificateMaxAge {
		if err := c.reload(); err != nil {
			c.logger.Error("cannot reload the TLS files; keeping the previous certificates", "error", err)
		}
	}
	return c.config, nil
}

func (c *certificateReloader) reload() error {
	c.lastRead = time.Now()
	var content [3]string
	for i, path := range []string{c.Cert, c.Key, c.ClientCA} {
		text, err := os.ReadFile(path)
		if content[i] = string(text); err != nil && path != "" {
			return err
		}
	}
	if content == c.content && c.config != nil {
		return nil
	}
	c.content = content
	pair, err := tls.X509KeyPair([]byte(content[0]), []byte(content[1]))
	if err != nil {
		return fmt.Errorf("cert and key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	if c.ClientCA != "" {
		config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, x509.NewCertPool()
		config.SessionTicketsDisabled = true // a resumed session would bypass the removal of the client's CA
		if !config.ClientCAs.AppendCertsFromPEM([]byte(content[2])) {
			return errors.New("client_ca holds no certificate in PEM")
		}
	}
	c.config = config
	return nil
}
