package chtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestSharedServerDropsDatabasesAndLeaksNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t)
	var existsQuery string
	t.Run("a test", func(t *testing.T) {
		db := NewDatabaseName(t)
		existsQuery = "EXISTS DATABASE " + db
		SharedServer(t).Exec(t, "CREATE DATABASE "+db)
		assert.Equal(t, 1, SharedServer(t).QueryInt(t, existsQuery))
	})
	assert.Equal(t, 0, SharedServer(t).QueryInt(t, existsQuery))
}
