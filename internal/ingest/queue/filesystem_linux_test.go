package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTmpfsIsNotDurable(t *testing.T) {
	assert.ErrorContains(t, CheckDurable("/dev/shm/does/not/exist"), "tmpfs")
}
