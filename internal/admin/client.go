package admin

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/operation"
	"example.com/headgate/internal/value"
	"example.com/headgate/routes"
)

func readText(dir, name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")), err
}

// writeEndpointFiles writes the admin address to dir, and returns the admin token, which it creates on first use.
func writeEndpointFiles(dir string, address net.Addr) (token string, err error) {
	if token, err = readText(dir, datadir.AdminTokenFile); errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		token = rand.Text()
		err = os.WriteFile(filepath.Join(dir, datadir.AdminTokenFile), []byte(token+"\n"), 0o600)
	}
	if known, _ := readText(dir, datadir.AdminAddressFile); err == nil && known != address.String() { // write only a changed address, so that a full disk does not prevent startup
		err = os.WriteFile(filepath.Join(dir, datadir.AdminAddressFile), []byte(address.String()+"\n"), 0o600)
	}
	return token, err
}

// LoginLink returns the console's URL. The token is in the fragment, which a browser does not send to any server.
func LoginLink(dir string) (string, error) {
	token, tokenErr := readText(dir, datadir.AdminTokenFile)
	address, err := readText(dir, datadir.AdminAddressFile)
	address = strings.NewReplacer("[::]:", "localhost:", "0.0.0.0:", "localhost:").Replace(address)
	return "http://" + address + "/#token=" + url.QueryEscape(token), errors.Join(tokenErr, err)
}

// noProxyClient ignores proxy settings, because a proxy would see the token.
var noProxyClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Call sends the request in to the running gateway that holds the data directory dir.
func (o Operation[In, Out]) Call(ctx context.Context, dir string, in In) (out Out, err error) {
	token, tokenErr := readText(dir, datadir.AdminTokenFile)
	address, addressErr := readText(dir, datadir.AdminAddressFile)
	body, err := value.AppendJSON(nil, in)
	if err := errors.Join(tokenErr, addressErr, err); err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/api/"+o.Name, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {streamType}}
	response, err := noProxyClient.Do(request)
	if err != nil {
		return out, fmt.Errorf("a process holds %s, but its admin port does not answer: %w", dir, err)
	}
	defer response.Body.Close()
	for lines := jsontext.NewDecoder(response.Body); ; {
		var l streamLine[Out]
		var target any = &l
		if response.StatusCode != http.StatusOK {
			l.Problem = new(routes.Problem)
			target = l.Problem
		}
		v, err := lines.ReadValue()
		if err == nil {
			err = value.DecodeJSON(v, target)
		}
		switch {
		case err != nil:
			return out, fmt.Errorf("reading the gateway's answer: %w", err)
		case l.Problem != nil:
			return out, l.Problem
		case l.Result != nil:
			return *l.Result, nil
		case l.Progress != nil:
			operation.ReportProgress(ctx, l.Progress[0], l.Progress[1])
		}
	}
}
