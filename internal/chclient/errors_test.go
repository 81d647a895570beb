package chclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
)

func TestClassifyServerException(t *testing.T) {
	for _, c := range []struct {
		code     proto.Error
		message  string
		expected ErrorClass
	}{
		{516, "", AuthenticationFailed},
		{497, "", PermissionDenied},
		{164, "", PermissionDenied},
		{60, "", MissingTable},
		{81, "", MissingTable},
		{16, "", MissingColumn},
		{469, "", InvalidData},
		{395, "", InvalidData},
		{241, "Query memory limit exceeded", QueryMemoryLimit},
		{241, "(total) memory limit exceeded", SharedMemoryLimit},
		{241, "User memory limit exceeded", SharedMemoryLimit},
		{252, "", Overloaded},
		{202, "", Overloaded},
		{159, "", ServerTimeout},
		{243, "", ServerFault},
		{210, "", RemoteUnreachable},
		{86, "", RemoteRefused},
		{12345, "", UnknownException},
	} {
		for _, exception := range []error{&ch.Exception{Code: c.code, Message: c.message}, &clickhouse.Exception{Code: int32(c.code), Message: c.message}} {
			class := ClassifyError(fmt.Errorf("wrapped: %w", exception))
			assert.Equal(t, c.expected, class, "%T %d %s", exception, c.code, c.message)
			assert.True(t, class.IsException())
		}
	}
}

func TestClassifyClientError(t *testing.T) {
	for err, expected := range map[error]ErrorClass{
		nil:                            NoError,
		fmt.Errorf("read: %w", io.EOF): ConnectionClosed,
		&net.OpError{Op: "write", Err: syscall.EPIPE}:       ConnectionClosed,
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}: Unreachable,
		context.DeadlineExceeded:                            ClientTimeout,
		context.Canceled:                                    ClientError,
		errors.New("unexpected packet"):                     ClientError,
	} {
		assert.Equal(t, expected, ClassifyError(err), "%v", err)
		assert.False(t, expected.IsException())
	}
}

func TestEachCodeHasOneClass(t *testing.T) {
	seen := map[proto.Error]bool{}
	for _, codes := range codesByClass {
		for _, code := range codes {
			assert.False(t, seen[code], "code %d", code)
			seen[code] = true
		}
	}
}
