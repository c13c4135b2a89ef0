package config

import (
	"fmt"
	"net/netip"
	"path/filepath"

	"example.com/headgate/internal/httpserver"
)

// listener has the keys of headgate.yaml for TLS and trusted proxies.
type listener struct {
	TLS *struct {
		Cert     expandedString `json:"cert"`
		Key      expandedString `json:"key"`
		ClientCA expandedString `json:"client_ca"`
	} `json:"tls"`
	TrustedProxies expandedList `json:"trusted_proxies"`
}

func (c *Config) addListener(doc *document, l listener) error {
	for _, text := range toStrings(l.TrustedProxies) {
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprintf("%s/%d", text, address.BitLen())
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return doc.errorf("/trusted_proxies", "%q is neither an address nor a network such as 10.0.0.0/8", text)
		}
		c.TrustedProxies = append(c.TrustedProxies, network)
	}
	if t, dir := l.TLS, filepath.Dir(doc.path); t != nil {
		if t.Cert == "" || t.Key == "" {
			return doc.errorf("/tls", "tls needs the files cert and key")
		}
		c.TLS = httpserver.TLS{Cert: resolvePath(dir, string(t.Cert)), Key: resolvePath(dir, string(t.Key)), ClientCA: resolvePath(dir, string(t.ClientCA))}
	}
	return nil
}
