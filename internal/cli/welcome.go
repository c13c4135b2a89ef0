package cli

import (
	"fmt"
	"net"
	"strings"

	"example.com/headgate/internal/config"
)

// formatWelcome returns the startup message: the routes, and a request to try.
func formatWelcome(c *config.Config, address *net.TCPAddr) string {
	base := "http://" + address.String()
	if address.IP.IsUnspecified() {
		base = fmt.Sprintf("http://127.0.0.1:%d", address.Port)
	}
	if c.TLS.Cert != "" {
		base = strings.Replace(base, "http", "https", 1)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\nHeadgate is ready on %s\n\n", base)
	try := base + "/readyz"
	for i, r := range c.Routes {
		fmt.Fprintf(&b, "  %s\n", r)
		if method, path, _ := strings.Cut(r.String(), " "); i == 0 {
			try = fmt.Sprintf("-X %s %s%s -d '{}'", method, base, strings.NewReplacer("{format}", "json", "{", "", "}", "").Replace(path))
		}
	}
	if c.Stock {
		try = base + `/activity.json -d '{"actor":"ada","verb":"post","object":"note:1"}'`
	}
	fmt.Fprintf(&b, "\nTry it:\n\n  curl -i %s\n\n", try)
	return b.String()
}
