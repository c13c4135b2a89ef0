//go:build unix

package cli

import "syscall"

// keepFilesPrivate covers the files that Badger makes, whose mode we cannot choose.
func keepFilesPrivate() { syscall.Umask(0o077) }
