//go:build !linux

package disk

import (
	"crypto/rand"
	"io"
	"os"
)

// Allocate reserves size bytes of disk space for f. It writes random bytes, because a file system may compress zeros.
func Allocate(f *os.File, size int64) error {
	_, err := io.CopyN(f, rand.Reader, size)
	return err
}
