// Package loaderror classifies the errors of a load by what caused them, and
// removes credentials from their messages.
package loaderror

import (
	"errors"
	"regexp"
	"strconv"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/typehouse/typehouse/internal/chclient"
)

// Class is the cause of a failed insert.
type Class int

const (
	// Server errors are independent of the input. They are transient, or need an operator.
	Server Class = iota
	// Network errors mean that ClickHouse could not connect to the input or read it to its end.
	Network
	// Access errors are specific to one input but not to its content: access was denied, or it exceeded a memory limit.
	// Exceptions with an unknown code also have this class.
	Access
	// Content errors recur until the input or the table changes.
	Content
)

// ContentError is invalid input that the replicator detected, not ClickHouse.
type ContentError string

func (e ContentError) Error() string { return string(e) }

// ErrInputChanged means that the downloaded version of an object may differ from the listed version.
var ErrInputChanged = errors.New("the object was overwritten or deleted during its download")

// inferenceFailed is CANNOT_EXTRACT_TABLE_STRUCTURE. Its message may contain the exception that caused it.
const inferenceFailed proto.Error = 636

var nestedCodePattern = regexp.MustCompile(`Error:\s+Code: (\d+)\.`)

// contentCodes are the exceptions of parsers and decompressors, in addition to chclient.InvalidData.
var contentCodes = []proto.Error{
	8, 15, 117, 190, // THERE_IS_NO_COLUMN, DUPLICATE_COLUMN, INCORRECT_DATA, SIZES_OF_ARRAYS_DONT_MATCH
	25, 26, 130, 632, // invalid escape sequence, quoted string or array; unexpected data after a value
	32, 33, // the input ends inside a value
	36, 43, 53, 69, 131, // a value has the wrong type, range or length
	271, 354, 448, 554, 561, 594, 618, // decompression
	376, 441, 723, // invalid UUID, IP address or Parquet file
	inferenceFailed, 652, // schema inference
}

// Classify returns Access for an unknown exception, so that the input is
// recorded in the errors table and later polls retry it.
func Classify(err error) Class {
	if errors.As(err, new(ContentError)) {
		return Content
	}
	if errors.Is(err, ErrInputChanged) {
		return Access
	}
	if code, message, _ := chclient.ParseException(err); code == inferenceFailed {
		if match := nestedCodePattern.FindStringSubmatch(message); match != nil {
			nestedCode, _ := strconv.ParseInt(match[1], 10, 32)
			err = &clickhouse.Exception{Code: int32(nestedCode)}
		}
	}
	switch chclient.ClassifyError(err) {
	case chclient.InvalidData, chclient.MissingColumn:
		return Content
	case chclient.UnknownException:
		if chclient.HasCode(err, contentCodes...) {
			return Content
		}
		return Access
	case chclient.RemoteUnreachable:
		return Network
	case chclient.RemoteRefused, chclient.QueryMemoryLimit, chclient.SharedMemoryLimit:
		return Access
	}
	return Server
}
