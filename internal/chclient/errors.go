package chclient

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

// ErrorClass is the kind of an error of either driver. Callers decide what to do for each class.
type ErrorClass int

const (
	// NoError is the class of nil.
	NoError ErrorClass = iota

	// ConnectionClosed means that the peer closed or reset an open connection.
	ConnectionClosed
	// Unreachable is any other network error, such as a refused connection, or an HTTP response that is not from ClickHouse.
	Unreachable
	// ClientTimeout means that the caller's deadline expired.
	ClientTimeout
	// ClientError is any other error that is not a server exception.
	ClientError

	// AuthenticationFailed means a wrong user name or password.
	AuthenticationFailed
	// PermissionDenied means a missing grant, or a read-only user.
	PermissionDenied
	// MissingTable means that a table or database does not exist.
	MissingTable
	// MissingColumn means that an INSERT names a column that the table lacks.
	MissingColumn
	// InvalidData means that a value failed a constraint, a conversion or an expression.
	InvalidData
	// QueryMemoryLimit means that this query alone exceeded max_memory_usage.
	QueryMemoryLimit
	// SharedMemoryLimit means that the server or the user ran out of memory, which depends on other queries.
	SharedMemoryLimit
	// Overloaded means too many parts or concurrent queries.
	Overloaded
	// ServerTimeout means that max_execution_time expired.
	ServerTimeout
	// ServerFault is a known exception that is unrelated to the statement's data. It is transient, or an operator can fix it.
	ServerFault
	// RemoteUnreachable means that the server could not reach or finish reading a URL or a shard.
	RemoteUnreachable
	// RemoteRefused means that such a read got an error status, or could not get memory.
	RemoteRefused
	// UnknownException is a server exception with any other code.
	UnknownException
)

var codesByClass = map[ErrorClass][]proto.Error{
	AuthenticationFailed: {proto.ErrAuthenticationFailed, proto.ErrRequiredPassword},
	PermissionDenied:     {proto.ErrAccessDenied, proto.ErrReadonly},
	MissingTable:         {proto.ErrUnknownTable, proto.ErrUnknownDatabase},
	MissingColumn:        {proto.ErrNoSuchColumnInTable},
	InvalidData: {
		proto.ErrViolatedConstraint, proto.ErrFunctionThrowIfValueIsNonZero, proto.ErrIllegalDivision,
		proto.ErrCannotParseText, proto.ErrCannotParseNumber, proto.ErrCannotParseDate, proto.ErrCannotParseDatetime,
		proto.ErrCannotParseUUID, proto.ErrCannotParseInputAssertionFailed, proto.ErrCannotConvertType,
		proto.ErrCannotInsertNullInOrdinaryColumn, proto.ErrDecimalOverflow, proto.ErrValueIsOutOfRangeOfDataType,
		proto.ErrTooLargeStringSize, proto.ErrTooLargeArraySize,
		467, 675, 676, 691, // cannot parse a Bool, an IPv4, an IPv6; unknown element of an Enum
	},
	SharedMemoryLimit: {proto.ErrMemoryLimitExceeded},
	Overloaded:        {proto.ErrTooManyParts, proto.ErrTooManySimultaneousQueries},
	ServerTimeout:     {proto.ErrTimeoutExceeded},
	ServerFault: {
		218,             // the table is dropped
		74, 75, 76, 243, // disk errors; no space
		160, 201, 236, 394, 439, 473, 735, 745, // limits on speed, quotas and load; canceled
		242, 285, 286, 319, 999, // replication and Keeper
		115, 452, 491, // unknown or constrained setting; URL not allowed
	},
	RemoteUnreachable: {23, 95, 96, 198, 209, 210, 279, 1000},
	RemoteRefused:     {86, 173, 483},
}

// ClassifyError returns the class of err.
func ClassifyError(err error) ErrorClass {
	code, message, isException := ParseException(err)
	if !isException {
		return classifyClientError(err)
	}
	if code == proto.ErrMemoryLimitExceeded && strings.Contains(strings.ToLower(message), "query memory limit") {
		return QueryMemoryLimit
	}
	for class, codes := range codesByClass {
		if slices.Contains(codes, code) {
			return class
		}
	}
	return UnknownException
}

func classifyClientError(err error) ErrorClass {
	_, isNetworkError := errors.AsType[net.Error](err)
	_, isProxyResponse := errors.AsType[*proxyResponseError](err)
	switch {
	case err == nil:
		return NoError
	case errors.Is(err, context.DeadlineExceeded):
		return ClientTimeout
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return ConnectionClosed
	case isNetworkError, isProxyResponse:
		return Unreachable
	}
	return ClientError
}

// IsException reports whether the server raised an error of this class.
func (c ErrorClass) IsException() bool { return c >= AuthenticationFailed }

// IsConnectionError reports whether the class means that the network failed.
func (c ErrorClass) IsConnectionError() bool { return c == ConnectionClosed || c == Unreachable }

// ParseException returns the server's code and message from an error of either driver.
func ParseException(err error) (code proto.Error, message string, ok bool) {
	if e, ok := errors.AsType[*ch.Exception](err); ok {
		return e.Code, e.Message, true
	}
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return proto.Error(e.Code), e.Message, true
	}
	return 0, "", false
}

// IsBlockTypeMismatch reports whether the server rejected a block that was sent over HTTP
// because a column of the table has another type.
func IsBlockTypeMismatch(err error) bool {
	code, message, _ := ParseException(err)
	return code == proto.ErrTypeMismatch && strings.Contains(message, "While executing Native")
}

// isDialError reports whether err means that no connection could be opened.
func isDialError(err error) bool {
	opError, ok := errors.AsType[*net.OpError](err)
	return ok && opError.Op == "dial"
}

// HasCode reports whether err is a server exception with one of codes. It is for
// a statement that expects a specific outcome; otherwise use ClassifyError.
func HasCode(err error, codes ...proto.Error) bool {
	code, _, ok := ParseException(err)
	return ok && slices.Contains(codes, code)
}
