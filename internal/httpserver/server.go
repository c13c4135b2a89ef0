// Package httpserver serves the routes that package routes declares. For each request it authenticates the caller,
// reads, decodes and validates the body, calls the handler, passes the emissions to an [Appender], and then responds.
package httpserver

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/labstack/echo/v4"
	"golang.org/x/time/rate"

	"example.com/headgate/internal/httpserver/auth"
	"example.com/headgate/internal/httpserver/fastpath"
	"example.com/headgate/internal/problem"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Appender stores a request's emissions atomically.
type Appender interface {
	// Append returns the first entry's id once all are on disk. It keeps no reference to the emissions or their
	// values. The sender gets 503 for an outage, 413 for a permanent error, and 500 for any other.
	Append(ctx context.Context, emissions []pipeline.Emission) (first pipeline.ID, err error)
}

// Options configures a [Server]. Only Appender is required, and Querier if there is a query route.
type Options struct {
	Appender Appender
	Querier  Querier
	// Keys is required for Idempotency-Key, dedupe and signed requests.
	Keys KeyIndex
	// TLS, if not zero, makes [Server.Serve] use HTTPS and HTTP/2.
	TLS TLS
	// TrustedProxies are the networks whose X-Forwarded-For header is trusted.
	TrustedProxies []netip.Prefix
	Limits         Limits
	// Streams are the streams on which a route may emit if it declares none.
	Streams []string
	Logger  *slog.Logger
	// Ready returns nil if the gateway is ready, or else the error that /readyz reports with 503.
	Ready func() error
	// Observe is called before each response, except for health checks, with the route's declared path ("" if none
	// matched), the status, and the number of emissions stored.
	Observe func(route string, status, emissions int)
}

// Server serves routes, GET /healthz and GET /readyz.
type Server struct {
	options  Options
	router   atomic.Pointer[echo.Echo]
	http     *http.Server
	fastPath atomic.Pointer[fastpath.Listener]
	closing  context.Context // canceled by Shutdown

	exchanges     sync.Pool
	decompressors chan *decompressor // a fixed-size pool, which bounds the memory used for decompression
	inFlight      atomic.Int64       // body bytes
	connections   connectionTracker
	limiters      *lru.Cache[limiterKey, *rate.Limiter]
	keySets       auth.KeySetCache
}

// NewServer compiles the declared routes and returns their server. Its error lists every invalid route.
func NewServer(declared []*routes.Route, o Options) (*Server, error) {
	if o.Appender == nil {
		return nil, errors.New("a server needs an Appender")
	}
	limits, limitsErr := o.Limits.withDefaults()
	o.Limits = limits
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Ready == nil {
		o.Ready = func() error { return nil }
	}
	if o.Observe == nil {
		o.Observe = func(string, int, int) {}
	}

	s := &Server{options: o, decompressors: newDecompressorPool()}
	s.keySets.Logger = o.Logger
	s.limiters, _ = lru.New[limiterKey, *rate.Limiter](maxLimiters) // fails only for a size below 1
	s.connections.elements, s.connections.evictedAddresses = map[net.Conn]*list.Element{}, map[string]bool{}
	s.exchanges.New = func() any { return &exchange{server: s} }
	activate, routesErr := s.Prepare(declared, o.Streams)
	if err := errors.Join(routesErr, limitsErr); err != nil {
		return nil, err
	}
	activate()
	s.http = &http.Server{
		Handler:           s,
		ReadHeaderTimeout: limits.HeaderTimeout,
		ReadTimeout:       limits.BodyTimeout,
		WriteTimeout:      limits.BodyTimeout + replyTimeout,
		IdleTimeout:       limits.IdleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         s.onConnectionState,
		ErrorLog:          slog.NewLogLogger(o.Logger.Handler(), slog.LevelWarn),
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReceiveBufferPerConnection: maxReceiveBufferBytes, MaxReadFrameSize: 16 << 10},
	}
	closing, shutdown := context.WithCancel(context.Background())
	s.closing = closing
	s.http.RegisterOnShutdown(shutdown)
	if o.TLS != (TLS{}) {
		var err error
		if s.http.TLSConfig, err = o.TLS.newServerConfig(o.Logger); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Prepare compiles a new set of routes, with streams as their [Options].Streams. Calling activate switches the server
// to them. Requests in flight finish on the old routes.
func (s *Server) Prepare(declared []*routes.Route, streams []string) (activate func(), err error) {
	endpoints, err := compileRoutes(declared)
	if err != nil {
		return nil, err
	}
	router := echo.New()
	router.HTTPErrorHandler = s.handleUnrouted
	router.GET(healthPath, newProbeHandler(func() error { return nil }))
	router.GET(readyPath, newProbeHandler(s.options.Ready))
	for _, e := range endpoints {
		if e.route.hasScheme("client_cert") && s.options.TLS.ClientCA == "" {
			return nil, fmt.Errorf("route %s: auth: client_cert needs tls with a client_ca", e.route)
		}
		router.Add(e.route.method, e.getRouterPattern(), s.newHandler(&e, streams))
	}
	for _, group := range groupPreflightEndpoints(endpoints) {
		router.OPTIONS(group[0].getRouterPattern(), s.newPreflightHandler(group))
	}
	return func() { s.router.Store(router) }, nil
}

// ServeHTTP handles one request. Timeouts and the connection limit apply only under [Server.Serve].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.router.Load().ServeHTTP(w, r) }

// Serve accepts connections from l. It returns nil as soon as [Server.Shutdown] is called.
func (s *Server) Serve(l net.Listener) error {
	var err error
	if s.options.TLS != (TLS{}) {
		err = s.http.ServeTLS(l, "", "")
	} else {
		s.fastPath.Store(fastpath.Listen(l, s.http))
		err = s.http.Serve(s.fastPath.Load())
	}
	if !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops accepting and waits for the requests in flight. If ctx ends first, it closes their connections.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	if l := s.fastPath.Load(); l != nil {
		err = cmp.Or(l.Wait(ctx), err)
	}
	if err != nil {
		return errors.Join(err, s.http.Close())
	}
	return nil
}

func (s *Server) newHandler(e *endpoint, streams []string) echo.HandlerFunc {
	return func(c echo.Context) error {
		x := s.exchanges.Get().(*exchange)
		x.route, x.streams, x.request = e.route, streams, c.Request()
		x.serve(c.Response().Writer, e, c.ParamValues())
		x.reset()
		s.exchanges.Put(x)
		return nil
	}
}

// handleUnrouted responds 404 or 405 to a request that matched no route.
func (s *Server) handleUnrouted(err error, c echo.Context) {
	p := newNotFoundError(c.Request().URL)
	if errors.Is(err, echo.ErrMethodNotAllowed) {
		p = newProblem(http.StatusMethodNotAllowed, "this path takes %s, not %s",
			c.Response().Header().Get("Allow"), problem.Truncate(c.Request().Method))
	}
	s.options.Observe("", p.Status, 0)
	writeProblem(c.Response(), p, 0)
}

func newProbeHandler(check func() error) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := check(); err != nil {
			writeProblem(c.Response(), newProblem(http.StatusServiceUnavailable, "not ready: %v", err), 0)
		} else {
			_, _ = io.WriteString(c.Response(), "ok\n")
		}
		return nil
	}
}
