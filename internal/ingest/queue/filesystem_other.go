//go:build !linux

package queue

// findEphemeralFileSystem treats every file system as durable: overlayfs and tmpfs are specific to Linux.
func findEphemeralFileSystem(string) (string, error) { return "", nil }
