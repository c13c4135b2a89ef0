package sqlitefile

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryConnectionFlushesTheDriveCacheOnMacOS(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "test.db"), "_journal_mode=WAL&_pragma=cache_size(-1024)")
	require.NoError(t, err)
	defer db.Close()
	for range 2 {
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
		var enabled bool
		require.NoError(t, conn.QueryRowContext(t.Context(), "PRAGMA fullfsync").Scan(&enabled))
		assert.True(t, enabled)
	}
}
