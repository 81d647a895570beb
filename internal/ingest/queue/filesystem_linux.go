package queue

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

var ephemeralFileSystems = map[uint32]string{
	unix.OVERLAYFS_SUPER_MAGIC: "overlayfs",
	unix.TMPFS_MAGIC:           "tmpfs",
	unix.RAMFS_MAGIC:           "ramfs",
}

// findEphemeralFileSystem returns the type of path's file system if it is not durable.
func findEphemeralFileSystem(path string) (string, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return "", &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return ephemeralFileSystems[uint32(stat.Type)], nil
}
