package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"example.com/headgate"
)

var (
	urls = []string{"example.com/weir", "example.com/sluice", "example.com/canal", "example.com/ditch"}

	samples = map[string]string{
		"/posts": `
{"url":"example.com/weir","user":"u1"}   {"url":"example.com/weir","user":"u2"}
{"url":"example.com/sluice","user":"u2"} {"url":"example.com/sluice","user":"u3"}
{"url":"example.com/canal","user":"u1"}  {"url":"example.com/canal","user":"u2"} {"url":"example.com/canal","user":"u3"}`,
		"/follows": `
{"user":"u1","follower":"f1"} {"user":"u1","follower":"f2"}
{"user":"u2","follower":"f2"} {"user":"u2","follower":"f3"}
{"user":"u3","follower":"f3"} {"user":"u3","follower":"f4"}`,
	}
)

// demonstrate loads the samples into a store, and prints the reach of each URL.
func demonstrate(store string, out io.Writer) (err error) {
	data, err := os.MkdirTemp("", "reach-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(data)
	gateway, err := headgate.Open(newApp(), headgate.Settings{Data: data, Store: store}, slog.Default())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	post := func(path, body string) string {
		reply := httptest.NewRecorder()
		gateway.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+path, strings.NewReader(body)))
		if reply.Code >= http.StatusBadRequest {
			err = errors.Join(err, fmt.Errorf("%s: %s", path, reply.Body))
		}
		return reply.Body.String()
	}
	for path, body := range samples {
		post(path, body)
	}
	if err := errors.Join(err, gateway.Await(ctx)); err != nil {
		return err
	}
	for _, url := range urls {
		fmt.Fprintln(out, url, post("/reach", fmt.Sprintf(`{"url":%q}`, url)))
	}
	return err
}
