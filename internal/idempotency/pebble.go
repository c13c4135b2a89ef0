package idempotency

import (
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"example.com/headgate/internal/disk"
)

const (
	memTableBytes = 16 << 20
	// cacheBytes includes two memtables, and leaves room for the filters of 30 million keys.
	cacheBytes = 88 << 20
	// filterBits is the Bloom filter's bits per key, for a false positive rate of about 1%.
	filterBits = 10
)

func openDB(dir string, logger *slog.Logger) (*pebble.DB, error) {
	if err := disk.MakeDir(dir); err != nil {
		return nil, err
	}
	o := &pebble.Options{
		DisableWAL: true, FormatMajorVersion: pebble.FormatFlushableIngest, MemTableSize: memTableBytes, CacheSize: cacheBytes,
		LBaseMaxBytes: 128 << 20, Logger: pebbleLogger{logger},
		// By default Pebble exits on corruption. With this listener, only the requests that read the corrupt block
		// fail.
		EventListener: &pebble.EventListener{DataCorruption: func(corruption pebble.DataCorruptionInfo) {
			logger.Error("the index of duplicate keys is corrupt; stop the gateway and delete the directory to rebuild the index from the retained log",
				"dir", dir, "error", corruption.Details)
		}},
	}
	o.TargetFileSizes[0] = 8 << 20
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone }) // digests are random
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(filterBits)
	}
	return pebble.Open(dir, o)
}

type pebbleLogger struct{ *slog.Logger }

func (pebbleLogger) Infof(string, ...any) {}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.Error("Pebble reported an error in the index of duplicate keys", "error", fmt.Sprintf(format, args...))
}

func (pebbleLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
