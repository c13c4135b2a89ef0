package resource

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Destination is a service that an HTTP bolt may call. Any field may be secret, so errors never quote the values.
type Destination struct {
	URL string
	// Method is POST, PUT or PATCH. The default is POST.
	Method  string
	Headers map[string]string
	// Secret signs each call as Standard Webhooks does. It is base64, usually after "whsec_".
	Secret string
	// Timeout limits one call. The default is 30 s.
	Timeout time.Duration
	// Direct bypasses the configured proxy.
	Direct bool
}

// Check returns an error for the first invalid field of d.
func (d Destination) Check() error {
	u, err := url.Parse(d.URL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("url must be http://HOST/... or https://HOST/..., with special characters escaped")
	}
	if !slices.Contains([]string{"", "POST", "PUT", "PATCH"}, strings.ToUpper(d.Method)) {
		return errors.New("method must be POST, PUT or PATCH")
	}
	for name, value := range d.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New("a name under `headers` is not a valid HTTP header name")
		} else if !httpguts.ValidHeaderFieldValue(strings.TrimSpace(value)) {
			return fmt.Errorf("header %s contains a control character", name)
		}
	}
	if key, err := d.SigningKey(); err != nil || d.Secret != "" && len(key) == 0 {
		return errors.New("secret must be base64, usually after whsec_")
	}
	return nil
}

// SigningKey decodes Secret. The key is empty if calls are not signed.
func (d Destination) SigningKey() ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(d.Secret), "whsec_"), "="))
}
