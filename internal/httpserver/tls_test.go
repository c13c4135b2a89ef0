package httpserver_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/httpserver"
	"example.com/headgate/routes"
)

// newCertificate returns a certificate for 127.0.0.1, signed by authority. If authority is nil, it returns a
// self-signed CA.
func newCertificate(t *testing.T, name string, authority *tls.Certificate, lifetime time.Duration) *tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(lifetime),
		IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: authority == nil, BasicConstraintsValid: true}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func TestTLSServesHTTP2VerifiesClientsAndReloadsCertificate(t *testing.T) {
	dir, authority := t.TempDir(), newCertificate(t, "authority", nil, time.Hour)
	write := func(name string, c *tls.Certificate) string {
		key, _ := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
		text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	own := write("server.pem", newCertificate(t, "first", authority, time.Hour))
	g := newTestServerWithIndex(t, httpserver.Options{TLS: httpserver.TLS{Cert: own, Key: own, ClientCA: write("ca.pem", authority)}},
		newJSONRoute("/in").Auth(routes.Auth{ClientCert: []string{"ada"}}))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { assert.NoError(t, g.Serve(l)) }()
	defer func() { require.NoError(t, g.Shutdown(context.Background())) }()

	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	post := func(client *tls.Certificate) (summary string) {
		transport := &http.Transport{ForceAttemptHTTP2: true, DisableKeepAlives: true, TLSClientConfig: &tls.Config{
			RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return client, nil }}}
		request, _ := http.NewRequest("POST", "https://"+l.Addr().String()+"/in", strings.NewReader(`{}`))
		request.Header.Set("Idempotency-Key", "k")
		reply, err := transport.RoundTrip(request)
		if err != nil {
			return "no connection"
		}
		defer reply.Body.Close()
		return reply.Proto + " " + reply.Status[:3] + " " + reply.TLS.PeerCertificates[0].Subject.CommonName
	}
	assert.Equal(t, "HTTP/2.0 401 first", post(new(tls.Certificate)))
	assert.Equal(t, "HTTP/2.0 401 first", post(newCertificate(t, "bob", authority, time.Hour)))
	assert.Equal(t, "no connection", post(newCertificate(t, "ada", authority, -time.Minute)))
	assert.Equal(t, "no connection", post(newCertificate(t, "ada", nil, time.Hour)))
	ada := newCertificate(t, "ada", authority, time.Hour)
	assert.Equal(t, "HTTP/2.0 201 first", post(ada))
	write("server.pem", newCertificate(t, "renewed", authority, time.Hour))
	require.Eventually(t, func() bool { return post(ada) == "HTTP/2.0 201 renewed" }, time.Minute, 100*time.Millisecond)
	assert.Len(t, g.stored, 1)
}
