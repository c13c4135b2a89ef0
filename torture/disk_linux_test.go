package torture

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"example.com/headgate/internal/testserver"
)

// disk is an ext4 file system of the test's own, on a loop device.
type disk struct {
	t           *testing.T
	device, dir string
}

// newDisk ends the test as [testserver.Require] does if it cannot mount a loop device.
func newDisk(t *testing.T, mebibytes int64) *disk {
	tempDir := t.TempDir()
	d, image := &disk{t: t, dir: filepath.Join(tempDir, "mount")}, filepath.Join(tempDir, "image")
	require.NoError(t, os.Mkdir(d.dir, 0o700))
	require.NoError(t, os.WriteFile(image, nil, 0o600))
	require.NoError(t, os.Truncate(image, mebibytes<<20))
	var device []byte
	err := exec.Command("mkfs.ext4", "-q", "-m", "0", "-b", "4096", image).Run()
	if err == nil {
		device, err = exec.Command("losetup", "--find", "--show", image).Output()
	}
	if d.device = strings.TrimSpace(string(device)); err == nil {
		t.Cleanup(func() { require.NoError(t, exec.Command("losetup", "--detach", d.device).Run()) })
		err = d.mount()
	}
	if err != nil {
		testserver.Require(t, fmt.Errorf("%w: root, mkfs.ext4 and a loop device: %w", testserver.ErrMissingTool, err))
	}
	t.Cleanup(func() { require.NoError(t, unix.Unmount(d.dir, unix.MNT_DETACH)) })
	return d
}

func (d *disk) mount() error { return unix.Mount(d.device, d.dir, "ext4", 0, "") }

// open requires the disk to be mounted. Otherwise the directory would be on the machine's own file system.
func (d *disk) open() *os.File {
	root, err := os.Open(d.dir)
	require.NoError(d.t, err)
	var mounted, device unix.Stat_t
	require.NoError(d.t, unix.Fstat(int(root.Fd()), &mounted))
	require.NoError(d.t, unix.Stat(d.device, &device))
	require.Equal(d.t, device.Rdev, mounted.Dev, "%s is not on %s", d.dir, d.device)
	return root
}

// cutPower shuts the file system down with no flush. What was not synced is lost, and every sync from now on fails.
func (d *disk) cutPower() {
	const shutdown, noLogFlush = 0x8004587D, 2
	root := d.open()
	defer root.Close()
	require.NoError(d.t, unix.IoctlSetPointerInt(int(root.Fd()), shutdown, noLogFlush))
}

func (d *disk) powerOn() {
	require.NoError(d.t, unix.Unmount(d.dir, 0))
	require.NoError(d.t, d.mount())
}

// fill takes every free block, as another program might.
func (d *disk) fill() (free func()) {
	d.open().Close()
	f, err := os.CreateTemp(d.dir, "filler")
	require.NoError(d.t, err)
	defer f.Close()
	for size, step := int64(0), int64(64<<20); step >= 4096; {
		if err := unix.Fallocate(int(f.Fd()), 0, size, step); err == nil {
			size += step
		} else {
			require.ErrorIs(d.t, err, unix.ENOSPC)
			step /= 2
		}
	}
	return func() { require.NoError(d.t, os.Remove(f.Name())) }
}
