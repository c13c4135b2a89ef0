package wal

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncCoversMappings is true because Linux syncs a file's memory-mapped pages with the file.
const syncCoversMappings = true

func syncData(file *os.File) error { return unix.Fdatasync(int(file.Fd())) }
