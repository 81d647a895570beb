package loaderror

import (
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
)

func TestOnlyListedCodesAreContentErrors(t *testing.T) {
	const incorrectData, cannotParseNumber, s3Error, unassignedCode = 117, 72, 499, 9999
	for code, expected := range map[int32]Class{incorrectData: Content, cannotParseNumber: Content, s3Error: Access, unassignedCode: Access} {
		assert.Equal(t, expected, Classify(&clickhouse.Exception{Code: code}), code)
	}
	assert.Equal(t, Network, Classify(&clickhouse.Exception{Code: int32(inferenceFailed), Message: "Error:\nCode: 210. DB::NetException"}))
}
