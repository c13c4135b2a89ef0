package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"example.com/headgate/internal/admin"
	"example.com/headgate/internal/gateway"
)

const (
	// requestShutdownTimeout is how long a stopping gateway waits for the requests in flight.
	requestShutdownTimeout = 10 * time.Second
	// closeTimeout limits the rest of the shutdown. Exceeding it is equivalent to a crash, which loses nothing.
	closeTimeout = 15 * time.Second
)

type run struct{}

func (run) Run(in *invocation) error {
	c, err := in.loadConfig()
	if err != nil {
		return err
	}
	logger := newLogger(c, in.stderr)
	if err := c.CheckExposure(); err != nil {
		return err
	}
	ingest, err := listen(c.Listen, "--listen")
	if err != nil {
		return err
	}
	defer ingest.Close()
	adminPort, err := listen(c.Admin, "--admin")
	if err != nil {
		return err
	}
	defer adminPort.Close()
	g, err := gateway.Open(c, logger)
	if err != nil {
		return err
	}

	adminServer, err := admin.NewServer(g, c.Data, adminPort.Addr())
	if err != nil {
		return errors.Join(err, g.Close())
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	watching, stopWatching := context.WithCancel(in.ctx)
	defer stopWatching()
	go g.Watch(watching, hangups)
	failed := make(chan error, 2)
	go func() { failed <- g.Server.Serve(ingest) }()
	go func() { failed <- adminServer.Serve(adminPort) }()
	logger.Info("ready", "listen", ingest.Addr().String(), "admin", adminPort.Addr().String(), "data", c.Data)
	if !c.JSONLogs {
		fmt.Fprint(in.stderr, formatWelcome(c, ingest.Addr().(*net.TCPAddr)))
	}
	select {
	case <-in.ctx.Done():
	case <-g.Drained():
		replied, cancel := context.WithTimeout(in.ctx, time.Second)
		defer cancel()
		_ = adminServer.Shutdown(replied) // wait only for the response to the drain request
	case err = <-failed:
	}

	logger.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), requestShutdownTimeout)
	defer cancel()
	if err := g.Server.Shutdown(ctx); err != nil {
		logger.Warn("some requests were cut off", "error", err)
	}
	return errors.Join(err, adminServer.Close(), closeWithTimeout(g, closeTimeout))
}

func listen(address, flag string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return l, nil
}

func closeWithTimeout(g *gateway.Gateway, limit time.Duration) error {
	closed := make(chan error, 1)
	go func() { closed <- g.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(limit):
		return fmt.Errorf("gave up closing after %v; the next start replays whatever was not saved", limit)
	}
}
