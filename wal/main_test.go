package wal

import (
	"flag"
	"os"
	"testing"
)

// TestMain makes the property tests seeded and quick, unless flags say otherwise.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.checks", "15"), flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}
