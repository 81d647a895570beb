package writer

import (
	"cmp"
	"errors"
	"strings"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/column"
)

// Cause is the class of an error, and the value of the `cause` label of the retry metric.
type Cause string

// Only a block that is rejected for its Content or Size is split or dropped.
// Every other error is transient or fixable, and the block is retried unchanged.
const (
	Network Cause = "network"
	Timeout Cause = "timeout"
	Access  Cause = "access"
	Schema  Cause = "schema"
	Server  Cause = "server"
	Content Cause = "content"
	Size    Cause = "size"
)

// schemaError reports that a table differs from its declaration.
type schemaError struct{ error }

func (e schemaError) Unwrap() error { return e.error }

// blockError is specific to one table or block. Other batches may still succeed.
type blockError struct{ error }

func (e blockError) Unwrap() error { return e.error }

// IsBlockError reports whether an error of Write is specific to some blocks of the
// batch, so that waiting for them would needlessly delay other batches.
func IsBlockError(err error) bool {
	_, ok := errors.AsType[blockError](err)
	return ok
}

var causesByClass = map[chclient.ErrorClass]Cause{
	chclient.ClientTimeout:        Timeout,
	chclient.AuthenticationFailed: Access,
	chclient.PermissionDenied:     Access,
	chclient.MissingTable:         Schema,
	chclient.MissingColumn:        Schema,
	// Only a user's constraint or computed column causes it: the declared columns accept every encoded row.
	chclient.InvalidData:      Content,
	chclient.QueryMemoryLimit: Size,
}

// FindCause returns the cause of an error of Prepare or Write.
func FindCause(err error) Cause {
	_, isSchemaError := errors.AsType[schemaError](err)
	_, isTypeError := errors.AsType[*column.TypeError](err)
	class := chclient.ClassifyError(err)
	switch {
	case isSchemaError, isTypeError, chclient.IsBlockTypeMismatch(err):
		return Schema
	case class.IsException():
		return cmp.Or(causesByClass[class], Server)
	}
	return cmp.Or(causesByClass[class], Network)
}

// mayBeShardCrash reports whether a server exception could stem from a shard that crashed.
func mayBeShardCrash(err error) bool {
	class := chclient.ClassifyError(err)
	return FindCause(err) == Server && class != chclient.Overloaded && class != chclient.SharedMemoryLimit && !isViewError(err)
}

// allowsFailover reports whether another address might succeed.
func (c Cause) allowsFailover() bool { return c == Network || c == Timeout || c == Server }

// isRejection reports whether the server rejected the rows themselves.
func (c Cause) isRejection() bool { return c == Content || c == Size }

// isViewError reports whether a materialized view raised err. Its source table may already have stored the block.
func isViewError(err error) bool {
	_, message, _ := chclient.ParseException(err)
	return strings.Contains(message, "while pushing to view")
}
