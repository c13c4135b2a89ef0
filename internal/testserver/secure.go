package testserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// Superuser is the name, and the password, of the role that a new secure node has.
	Superuser = "cassandra"
	// ServerName is the name in a secure node's certificate.
	ServerName = "localhost"
)

const secureYAML = `authenticator: PasswordAuthenticator
authorizer: CassandraAuthorizer
client_encryption_options:
  enabled: true
  optional: false
  require_client_auth: true
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
  keystore: "${dir}/node.pem"
  truststore: "${dir}/ca.pem"
`

func (c *Cassandra) writeCertificates() (err error) {
	c.tls, err = WriteCertificates(c.config.Dir)
	return err
}

// WriteCertificates makes a new authority, ca.pem, and what it has signed: node.pem with its key inside,
// client.pem and client.key. It returns the settings of that client.
func WriteCertificates(dir string) (*tls.Config, error) {
	ca, err := issueCertificate(&x509.Certificate{Subject: pkix.Name{CommonName: "authority"}, IsCA: true, BasicConstraintsValid: true}, nil)
	if err != nil {
		return nil, err
	}
	node, nodeErr := issueCertificate(&x509.Certificate{Subject: pkix.Name{CommonName: "node"}, DNSNames: []string{ServerName}}, ca)
	client, err := issueCertificate(&x509.Certificate{Subject: pkix.Name{CommonName: "client"}}, ca)
	if err := errors.Join(nodeErr, err); err != nil {
		return nil, err
	}
	for name, text := range map[string][]byte{
		"ca.pem": ca.certPEM, "node.pem": slices.Concat(node.keyPEM, node.certPEM), "client.pem": client.certPEM, "client.key": client.keyPEM,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return nil, err
		}
	}
	pair, err := tls.X509KeyPair(client.certPEM, client.keyPEM)
	config := &tls.Config{ServerName: ServerName, RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(ca.certPEM)
	return config, err
}

type certificate struct {
	template        *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// issueCertificate signs a certificate, with its own key if there is no issuer.
func issueCertificate(template *x509.Certificate, issuer *certificate) (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	id := &certificate{template: template, key: key}
	if issuer == nil {
		issuer = id
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, issuer.template, key.Public(), issuer.key)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	id.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	id.keyPEM = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return id, errors.Join(certErr, err)
}
