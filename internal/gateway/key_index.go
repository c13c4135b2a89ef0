package gateway

import (
	"cmp"
	"path/filepath"

	"example.com/headgate/internal/datadir"
	"example.com/headgate/internal/idempotency"
	"example.com/headgate/wal"
)

// openKeyIndex limits the index to half of the disk budget, so that the log always has space for requests without a
// key.
func (g *Gateway) openKeyIndex() error {
	index, err := idempotency.Open(filepath.Join(g.DataDir(), datadir.KeysDir), g.Log, cmp.Or(g.settings.Log.Budget, wal.DefaultBudget)/2, g.Logger)
	if err == nil {
		g.keyIndex.Store(index)
		g.closers = append(g.closers, index.Close)
	}
	return err
}

// getKeyIndexCursor returns the first entry that the index still needs. It returns 0, which means every entry, until
// the index is open.
func (g *Gateway) getKeyIndexCursor() uint64 {
	if index := g.keyIndex.Load(); index != nil {
		return index.Cursor()
	}
	return 0
}

func (g *Gateway) getKeyIndexBytes() int64 {
	if index := g.keyIndex.Load(); index != nil {
		return index.Bytes()
	}
	return 0
}

// KeyIndex returns the index of idempotency keys, or nil if the gateway was opened with [OpenStopped].
func (g *Gateway) KeyIndex() *idempotency.Index { return g.keyIndex.Load() }
