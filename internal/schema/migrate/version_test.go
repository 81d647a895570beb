package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionErrorNamesMinimumVersion(t *testing.T) {
	for _, version := range []string{"18.16.1", "25.8.4.13", "26.2.1.1"} {
		assert.ErrorContains(t, CheckVersion(version), "ClickHouse "+version+", and Typehouse needs 26.3")
	}
	for _, version := range []string{"26.3.1.1", "26.12.1", "27.1.1.1"} {
		assert.NoError(t, CheckVersion(version))
	}
}
