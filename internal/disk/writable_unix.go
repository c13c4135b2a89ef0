//go:build unix

package disk

import "golang.org/x/sys/unix"

// IsWritable reports whether this process may make files in a directory.
func IsWritable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
