//go:build unix

package disk

import "golang.org/x/sys/unix"

// GetFreeBytes returns the bytes that we may still write on the file system of dir.
func GetFreeBytes(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // the types differ between systems
}
