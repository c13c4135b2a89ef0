package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/jsontext"
	"fmt"
)

// clientTLS is the `tls` of a store or a Kafka cluster: true, false, or a mapping of settings.
type clientTLS struct {
	enabled    bool
	CA         expandedString `json:"ca"`
	Cert       expandedString `json:"cert"`
	Key        expandedString `json:"key"`
	ServerName expandedString `json:"server_name"`
}

// UnmarshalJSONFrom accepts a boolean, or a mapping, which implies true.
func (t *clientTLS) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type longForm clientTLS
	t.enabled = true
	return decodeLongOrShortForm(d, (*longForm)(t), &t.enabled)
}

func (t *clientTLS) load(doc *document) (*tls.Config, error) {
	if t == nil || !t.enabled {
		return nil, nil
	}
	c := &tls.Config{ServerName: string(t.ServerName), MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		pem, err := doc.readReferencedFile(t.CA)
		if c.RootCAs = x509.NewCertPool(); err == nil && !c.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no PEM certificate", t.CA)
		}
		if err != nil {
			return nil, err
		}
	}
	if t.Cert != "" || t.Key != "" {
		cert, certErr := doc.readReferencedFile(cmp.Or(t.Cert, t.Key))
		key, keyErr := doc.readReferencedFile(cmp.Or(t.Key, t.Cert))
		pair, err := tls.X509KeyPair(cert, key)
		if err := cmp.Or(certErr, keyErr, err); err != nil {
			return nil, err
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
