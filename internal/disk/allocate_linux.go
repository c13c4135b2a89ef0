package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// Allocate reserves size bytes of disk space for f.
func Allocate(f *os.File, size int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, size) }
