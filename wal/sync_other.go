//go:build !linux

package wal

import "os"

// syncCoversMappings is false because Badger's msync does nothing on Windows, and stops at the drive's cache on macOS.
const syncCoversMappings = false

// syncData calls FlushFileBuffers on Windows and F_FULLFSYNC on macOS.
func syncData(file *os.File) error { return file.Sync() }
