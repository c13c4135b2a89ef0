package admin

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/headgate/internal/gateway"
	"example.com/headgate/internal/runner"
)

// NewMetricsHandler serves g's Prometheus metrics, with the progress of its log and topologies.
func NewMetricsHandler(g *gateway.Gateway) http.Handler {
	progress := prometheus.NewRegistry()
	progress.MustRegister(progressCollector{g})
	return promhttp.HandlerFor(prometheus.Gatherers{g.Metrics.Registry, progress}, promhttp.HandlerOpts{})
}

// progressCollector reads the log and the topologies at each scrape.
type progressCollector struct{ g *gateway.Gateway }

// Describe is empty, which Prometheus takes as a collector that it cannot check ahead.
func (progressCollector) Describe(chan<- *prometheus.Desc) {}

func (c progressCollector) Collect(out chan<- prometheus.Metric) {
	put := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("headgate_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		put(prometheus.GaugeValue, name, help, value, labels)
	}
	toFloat := map[bool]float64{true: 1}
	status, _ := getStatus(context.Background(), c.g, struct{}{}) // it never fails
	gauge("accepting", "1 unless the log refuses events.", toFloat[status.Refusing == ""], nil)
	gauge("change_refused", "1 while the files hold a change that was refused.", toFloat[status.Rejected != ""], nil)
	gauge("log_bytes", "What the log takes of the disk budget.", float64(status.Disk.Bytes), nil)
	gauge("log_full_in_seconds", "When the backlog will have filled the log, at its rate so far.", cmp.Or(status.Disk.FullIn, math.Inf(1)), nil)
	// A topology that has left the log for partitions may have work left there. A name can have only one series.
	for _, t := range slices.CompactFunc(status.Topologies, func(a, b runner.TopologyStatus) bool { return a.Name == b.Name }) {
		labels := prometheus.Labels{"topology": t.Name}
		gauge("topology_running", "1 unless a topology is waiting, paused, damaged or removed.", toFloat[t.State == "running"], labels)
		gauge("dead_letters_kept", "Dead letters on disk, from earlier runs too.", float64(t.DeadLetters), labels)
		gauge("backlog_entries", "Entries of any stream from a topology's cursor to the log's end.", float64(t.Backlog), labels)
		gauge("backlog_seconds", "The age of the entry at a topology's cursor.", toFloat[!t.Oldest.IsZero()]*time.Since(t.Oldest).Seconds(), labels)
		if t.Partitions > 0 {
			gauge("partitions", "A topology's partitions among all workers.", float64(t.Partitions), labels)
			gauge("partitions_held", "The partitions that this worker holds.", float64(len(t.Held)), labels)
		}
		for _, p := range t.Held {
			labels := prometheus.Labels{"topology": t.Name, "partition": strconv.Itoa(p.Partition)}
			gauge("partition_running", "1 unless a partition is restoring, waiting or paused.", toFloat[p.State == "running"], labels)
			gauge("partition_lag", "The offsets from a partition's cursor to its end.", float64(p.Lag), labels)
		}
	}
	for _, t := range c.g.Deployment().ListTopologies() {
		for _, b := range t.Status().Bolts {
			labels := prometheus.Labels{"topology": t.Spec().Name, "bolt": b.Name}
			put(prometheus.CounterValue, "executed_total", "Tuples that a bolt took.", float64(b.Executed), labels)
			put(prometheus.CounterValue, "emitted_total", "Tuples that a bolt emitted.", float64(b.Emitted), labels)
			put(prometheus.CounterValue, "failed_total", "Failed attempts at a tuple, in outages too.", float64(b.Failed), labels)
			put(prometheus.CounterValue, "dead_letters_total", "Dead letters saved.", float64(b.Dead), labels)
		}
	}
}
