package stormspout

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/routes"
)

// maxResponseBytes fits a batch whose last entry has the maximum size that the log accepts.
const maxResponseBytes = 128 << 20

// client calls a consumer's HTTP API.
type client struct {
	http  http.Client
	url   *url.URL
	token func() (string, error)
}

func newClient(o Options) (*client, error) {
	u, err := url.Parse(o.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || path.Base(path.Dir(path.Clean(u.Path))) != "consumers" {
		return nil, errors.New("the consumer's URL must be like https://HOST:8080/consumers/NAME")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 3 // one each for leasing, watching and acking
	if o.CA != "" {
		pem, err := os.ReadFile(o.CA)
		if err != nil {
			return nil, err
		}
		if transport.TLSClientConfig = (&tls.Config{RootCAs: x509.NewCertPool()}); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM", o.CA)
		}
	}
	refuseRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // never send the token to another URL
	return &client{http.Client{Transport: transport, Timeout: consumers.MaxWait + 30*time.Second, CheckRedirect: refuseRedirect}, u, o.Token}, nil
}

func (c *client) call(ctx context.Context, name string, arguments, reply any) error {
	token, err := c.token()
	if err != nil {
		return err
	}
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.JoinPath(name).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes)); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		var p routes.Problem
		_ = json.Unmarshal(body, &p) // an error from a proxy may have no problem document
		return fmt.Errorf("%s answered %s: %.300s", c.url, response.Status, p.Detail)
	}
	return json.Unmarshal(body, reply)
}
