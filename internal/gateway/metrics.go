package gateway

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics holds the Prometheus metrics of the process, the routes and the log's syncs.
type Metrics struct {
	Registry          *prometheus.Registry
	accepted, refused *prometheus.CounterVec
	acceptedTotal     atomic.Uint64
	syncTime          prometheus.Histogram
}

func newMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &Metrics{
		Registry: registry,
		accepted: with.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_accepted_total", Help: "Emissions synced to the log."}, []string{"route"}),
		refused: with.NewCounterVec(prometheus.CounterOpts{
			Name: "headgate_refused_total", Help: "Requests answered with an error."}, []string{"route", "status"}),
		syncTime: with.NewHistogram(prometheus.HistogramOpts{
			Name: "headgate_sync_seconds", Help: "Time to sync a group commit.", Buckets: prometheus.ExponentialBuckets(50e-6, 2, 16)}),
	}
}

// AcceptedTotal returns the number of events that routes have accepted since startup.
func (m *Metrics) AcceptedTotal() uint64 { return m.acceptedTotal.Load() }

// observe counts one request to route, with its status code and its number of stored emissions.
func (m *Metrics) observe(route string, status, emissions int) {
	if status < http.StatusBadRequest {
		m.acceptedTotal.Add(uint64(emissions))
		m.accepted.WithLabelValues(route).Add(float64(emissions))
	} else {
		m.refused.WithLabelValues(route, strconv.Itoa(status)).Inc()
	}
}

// timeSync returns a hook for [wal.Options].Sync that measures each sync. inner, if not nil, is a hook to call inside
// it.
func (m *Metrics) timeSync(inner func(func() error) error) func(func() error) error {
	return func(sync func() error) error {
		defer func(start time.Time) { m.syncTime.Observe(time.Since(start).Seconds()) }(time.Now())
		if inner != nil {
			return inner(sync)
		}
		return sync()
	}
}
