// Command peers runs one of the systems that the benchmark compares Headgate with, until it is killed.
// None of them decodes or validates what it is sent.
//
// Usage: peers NAME ADDRESS DIRECTORY
package main

import (
	"context"
	"io"
	"log"
	"net/http"
	"os"

	"github.com/labstack/echo/v4"
)

var peers = map[string]func(address, dir string) error{
	"echo": func(address, _ string) error {
		return serveEcho(address, func(context.Context, []byte) error { return nil })
	},
	"redis":        serveRedis,
	"jetstream":    serveJetStream,
	"nsqd-sync":    func(address, dir string) error { return serveNSQ(address, dir, true) },
	"nsqd":         func(address, dir string) error { return serveNSQ(address, dir, false) },
	"benthos":      func(address, _ string) error { return serveBenthos(address, "") },
	"benthos-flow": func(address, _ string) error { return serveBenthos(address, benthosFlow) },
}

func main() {
	if len(os.Args) != 4 || peers[os.Args[1]] == nil {
		log.Fatal("usage: peers NAME ADDRESS DIRECTORY")
	}
	log.Fatal(peers[os.Args[1]](os.Args[2], os.Args[3]))
}

// serveEcho answers 201 once store has taken a body, which holds one event on each line.
func serveEcho(address string, store func(ctx context.Context, body []byte) error) error {
	e := echo.New()
	e.HideBanner = true
	e.POST("/activity.json", func(c echo.Context) error {
		r := c.Request()
		if r.ContentLength < 0 {
			return c.NoContent(http.StatusLengthRequired)
		}
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		if err == nil {
			err = store(r.Context(), body)
		}
		if err != nil {
			log.Print(err)
			return err
		}
		return c.NoContent(http.StatusCreated)
	})
	return e.Start(address)
}
